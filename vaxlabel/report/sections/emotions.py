"""The emotion paper's descriptions of the scores, and its comparison of two keywords."""

import polars as pl

from vaxlabel.analysis import emotions
from vaxlabel.analysis.columns import CONCERN_FLAG
from vaxlabel.analysis.shares import LENGTH
from vaxlabel.analysis.statistics import ALPHA
from vaxlabel.analysis.study import Study
from vaxlabel.report import charts
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Cell, Chart, Columns, Fold, Section, table
from vaxlabel_shared.labels import PERSPECTIVES


def p_cell(p: float | None) -> Cell:
    return Cell(w.p_value(p), strong=p is not None and p < ALPHA)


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


def comparison(study: Study) -> Section:
    if study.comparison is None or not study.options.compare or study.comparison.is_empty():
        return Section("")
    (a, b), tests = study.options.compare, study.comparison
    first = tests.row(0, named=True)
    columns: Columns = {
        "Score": lambda row: f"{row['perspective']} {row['emotion']}",
        f"Mean, {a} only": lambda row: w.number(row["mean_only_a"]),
        f"Mean, {b} only": lambda row: w.number(row["mean_only_b"]),
        "D": lambda row: w.number(row["d"], 3),
        "Adjusted p": lambda row: p_cell(row["adjusted_p"]),
        "Paper's D": lambda row: w.number(row["paper_d"], 3),
        "Paper's p": lambda row: w.p_value(row["paper_p"]),
    }
    note = (
        f"“{a}” is in {w.counted(first['posts_a'], 'scored post')} and “{b}” in {first['posts_b']:,}. D is "
        "the largest gap between the two distributions, from 0 to 1. The paper's test takes all those "
        f"posts. The other leaves out the {first['posts_with_both']:,} with both keywords, and its p is "
        f"adjusted for {len(tests)} tests."
    )
    return Section(f"{a} against {b}", [table("Kolmogorov-Smirnov tests", tests, columns, note)])
