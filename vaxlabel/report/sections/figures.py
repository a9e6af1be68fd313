"""The posts against a country's daily figures, such as vaccinations."""

import polars as pl

from vaxlabel.analysis.columns import CONCERN_FLAG
from vaxlabel.analysis.correlations import FEWEST_DAYS, FEWEST_DAYS_TO_ADJUST
from vaxlabel.analysis.shares import LENGTH
from vaxlabel.analysis.study import Study
from vaxlabel.report import charts
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Chart, Columns, Fold, Row, Section, p_cell, table
from vaxlabel.report.sections.emotions import daily_means

_STRONGEST_OF_A_KIND = 3
_IS_CONCERN = pl.col("signal").str.starts_with(CONCERN_FLAG)
_PLOTS = {
    "Daily sums of emotions": (~_IS_CONCERN, "sum", ("daily sum", "~r")),
    "Daily means of emotions": (~_IS_CONCERN, "mean", ("daily mean", "~f")),
    "Daily counts of concerns": (_IS_CONCERN, "sum", ("posts", "~r")),
    "Daily shares of concerns": (_IS_CONCERN, "mean", ("share of posts", ".1~%")),
}
_FITTED = (
    f"A dot is a day; at most {charts.MOST_DOTS} are drawn. The line is fitted to all days by least squares."
)
_STATISTICS: Columns = {
    "Days": lambda row: w.whole(row["days"]),
    "Sums: r": lambda row: w.number(row["sum_r"]),
    "Sums: p": lambda row: w.p_value(row["sum_p"]),
    "Means: r": lambda row: w.number(row["mean_r"]),
    "Adjusted r": lambda row: w.number(row["partial_r"]),
    "Effective days": lambda row: w.whole(row["effective_days"]),
    "Adjusted p": lambda row: p_cell(row["partial_adjusted_p"]),
}


def against_figures(study: Study) -> Section:
    if not (figures := study.figures):
        return Section("")
    section = Section(f"Against the daily figures for {figures.country}")
    shown = figures.days.filter(pl.col("day").is_between(*study.span) if study.span else pl.lit(False))
    if len(shown) and study.has_timeline:
        series = shown.select("day", "value", panel="measure", series=pl.lit("figure"))
        spec = charts.lines(series, LENGTH["day"], ("a day", "~s"), [charts.GREEN], span=study.span)
        note = "A day without a figure is a gap. Nothing is smoothed or filled in."
        section.blocks.append(Chart("Daily figures", spec, note, shown))
    section.blocks.extend(daily_means(study))
    found = study.correlations
    for measure in figures.measures:
        if found.is_empty() or measure not in found["measure"]:
            known = figures.days.filter(measure=measure)["day"]
            span = f"are for {w.days(known[0], known[-1])}" if len(known) else "are missing"
            section.blocks.append(
                f"Figures for {measure} {span}, and share fewer than {FEWEST_DAYS} days with labelled posts."
            )
    if len(found):
        section.blocks.extend(_correlations(study, figures.days))
    return section


def _pair(row: Row) -> str:
    return f"{w.label(row['signal'])} and {row['measure']}"


def _correlations(study: Study, figures: pl.DataFrame) -> list[Block]:
    found = study.correlations
    volumes = found.drop_nulls("volume_r").unique("measure", keep="first", maintain_order=True).to_dicts()
    volume = [f"{w.number(row['volume_r'])} with {row['measure']}" for row in volumes]
    alone = f", and the number of posts alone has r = {w.listed(volume)}" if volume else ""
    blocks: list[Block] = [
        "“Sums” is the paper's statistic: Pearson's r of each day's total, with its unadjusted p. "
        f"A total mostly measures how many posts there were{alone}. “Means” takes volume out.",
        "The findings rest on “adjusted r” alone: the correlation of the daily means with the figure's "
        "rank, once trend, weekday and any change of model are taken out. Neighbouring days are alike, and "
        "days with few posts swing more, so it is tested on "
        f"fewer, effective days, and its p is adjusted for all {found['partial_p'].count()} tests. It needs "
        f"{FEWEST_DAYS_TO_ADJUST} days.",
    ]
    pair: Columns = {"Pair": _pair}
    ranked = found.sort(_IS_CONCERN, "partial_p", "sum_p", nulls_last=True, maintain_order=True)
    strongest = ranked.filter(pl.int_range(pl.len()).over(_IS_CONCERN) < _STRONGEST_OF_A_KIND)
    blocks.append(
        table(
            "The strongest correlations",
            strongest,
            pair | _STATISTICS,
            "Of emotions, and of concerns. Only a p in bold is significant.",
        )
    )
    named = strongest.select("measure", "signal", panel=pl.Series(map(_pair, strongest.to_dicts())))
    points = named.join(figures, "measure", maintain_order="left").join(
        study.daily, ["signal", "day"], maintain_order="left"
    )
    spec = charts.scatter(
        points.select("panel", x="value", y="mean"), "daily figure", ("daily mean or share", "~f"), 3
    )
    blocks.append(Chart("The strongest correlations, day by day", spec, _FITTED))
    for (measure,), tests in found.group_by("measure", maintain_order=True):
        days = study.daily.join(figures.filter(measure=measure), "day", maintain_order="left")
        signal: Columns = {"Emotion or concern": lambda row: w.label(row["signal"])}
        inside: list[Block] = [table(f"Correlations with {measure}", tests, signal | _STATISTICS)]
        for title, (kind, statistic, axis) in _PLOTS.items():
            r = pl.col(f"{statistic}_r")
            names = {
                signal: f"{w.label(signal)}, r = {w.number(value)}"
                for signal, value in tests.filter(kind, r.is_not_null()).select("signal", r).iter_rows()
            }
            if names:
                points = days.filter(pl.col("signal").is_in(list(names))).select(
                    panel=pl.col("signal").replace_strict(names), x="value", y=statistic
                )
                spec = charts.scatter(points, measure, axis, 4)
                inside.append(Chart(f"{title} against {measure}", spec, _FITTED))
        blocks.append(Fold(f"All correlations and scatter plots: {measure}", inside))
    return blocks
