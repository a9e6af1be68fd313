"""The emotion paper's descriptions of the scores."""

import polars as pl

from vaxlabel.analysis import emotions
from vaxlabel.analysis.columns import CONCERN_FLAG
from vaxlabel.analysis.shares import LENGTH
from vaxlabel.analysis.study import Study
from vaxlabel.report import charts
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Chart, Columns, Fold, Section, table
from vaxlabel_shared.labels import PERSPECTIVES


def distributions(study: Study) -> Section:
    section = Section("Emotions")
    if not study.has_emotions:
        return section
    boxes, quantiles = emotions.distributions(study.originals)
    note = (
        "Boxes hold the middle half. The bar is the median and the dot the mean; whiskers reach up to 1.5 "
        "boxes out."
    )
    section.blocks.append(Chart("Writer and reader scores", charts.boxes(boxes), note))
    columns: Columns = {
        "Score": lambda row: f"{row['perspective']} {row['emotion']}",
        "Mean": lambda row: w.number(row["mean"]),
        "Lower quartile": lambda row: w.number(row["q1"]),
        "Median": lambda row: w.number(row["median"]),
        "Upper quartile": lambda row: w.number(row["q3"]),
        "Highest": lambda row: w.number(row["highest"]),
    }
    section.blocks.append(Fold("The numbers of the box plots", [table("Emotion scores", boxes, columns)]))
    if set(PERSPECTIVES) <= set(quantiles.columns) and len(paired := quantiles.drop_nulls()):
        note = "Percentiles 1 to 99. Below the dashed line, the reader's scores are the lower."
        section.blocks.append(
            Chart("Writer against reader (Q-Q plots)", charts.quantiles(paired), note, paired)
        )
    if len(shares := study.emotions_by_keyword.drop_nulls("share")):
        note = "An emotion's total intensity over that of all the emotions."
        title = "Each emotion's share, overall and by keyword"
        section.blocks.append(Chart(title, charts.stacked_shares(shares), note, shares))
    if not study.figures:
        section.blocks.extend(daily_means(study))
    return section


def daily_means(study: Study) -> list[Block]:
    if not (study.has_emotions and study.has_timeline):
        return []
    daily = study.daily.filter(~pl.col("signal").str.starts_with(CONCERN_FLAG))
    if daily.is_empty():
        return []
    parts = pl.col("signal").str.splitn("_", 2).struct
    series = daily.select("day", panel=parts[1], series=parts[0], value=pl.col("mean").round(3))
    changes = study.model_changes["emotion"]["day"].to_list()
    colours = [charts.ORANGE, charts.BLUE]
    spec = charts.lines(series, LENGTH["day"], ("daily mean", "~f"), colours, changes, study.span)
    wide = daily.pivot("signal", index="day", values="mean")
    return [Chart("Daily means of the emotions", spec, "A day without posts is a gap.", wide)]
