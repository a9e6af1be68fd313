"""What people are worried about, how that changes, and what is rising."""

import polars as pl

from vaxlabel.analysis import shares
from vaxlabel.analysis.columns import CONCERN_FLAG, HESITANT_FLAG, STANCE_FLAG, starting
from vaxlabel.analysis.rising import STRETCHES
from vaxlabel.analysis.study import Study
from vaxlabel.report import charts
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Cell, Chart, Columns, Fold, Row, Section, Table, grid, table

NOT_COVERED: Columns = {
    "Not covered: concerns": lambda row: w.whole(row["no_concern_model"]),
    "Not covered: emotions": lambda row: w.whole(row["no_emotion_model"]),
}

_SHARE_AXIS = ("share of posts", ".1~%")


def share_of(row: Row) -> str:
    return w.interval(row["share"], row["low"], row["high"])


def overview(study: Study) -> Section:
    section = Section("Stance and concerns")
    if not study.has_concerns:
        return section
    overall = study.concerns
    concerns = overall.filter(pl.col("label").str.starts_with(CONCERN_FLAG))
    widest = concerns.select(pl.max("share")).item() or 1
    columns: Columns = {
        "Concern": lambda row: w.label(row["label"]),
        "Share of posts": lambda row: Cell(share_of(row), bar=row["share"] / widest),
        "Posts": lambda row: w.whole(row["posts"]),
        "Of posts with a concern": lambda row: w.percent(row["share_of_posts_with_a_concern"]),
    }
    reach: Columns = (
        {"Reach (reposts)": lambda row: w.whole(row["reposts"])} if study.volume["reposts"] else {}
    )
    meaning: Columns = {
        "Meaning": lambda row: Cell(w.MEANINGS.get(row["label"].partition(":")[2], ""), words=True)
    }
    if study.voiced:
        note = (
            "Shares are of the original posts that the model covered, with 95% intervals. A post can have "
            "several concerns."
        )
        section.blocks.append(table("Concerns", concerns, columns | reach | meaning, note))
    if study.has_stance:
        stances = overall.filter(pl.col("label").str.starts_with(STANCE_FLAG)).drop(
            "share_of_posts_with_a_concern"
        )
        columns = {
            "Stance": lambda row: w.label(row["label"]),
            "Share of posts": lambda row: Cell(share_of(row), bar=row["share"]),
            "Posts": lambda row: w.whole(row["posts"]),
        }
        section.blocks.append(table("Stance", stances.sort("label"), columns | reach))
        if study.can_correct:
            title = "The hesitant share, corrected for the model's errors"
            section.blocks.append(_corrected(title, study.hesitancy))
    else:
        section.blocks.append(
            "This model gives no stance: it takes every post to be hesitant, and looks for the reason."
        )
    return section


def _corrected(title: str, data: pl.DataFrame) -> Table:
    def corrected(row: Row) -> str:
        if row["errors_fit"] is False:
            bound, end = ("least", "corrected_low") if row["corrected"] else ("most", "corrected_high")
            return f"at {bound} {w.percent(row[end])}"
        return w.interval(row["corrected"], row["corrected_low"], row["corrected_high"])

    columns: Columns = {
        **({"From": lambda row: w.day(row["period"])} if "period" in data.columns else {}),
        "Model": lambda row: row["model"],
        "As labelled": share_of,
        "Corrected": corrected,
    }
    note = (
        "The correction needs the model's measured error rates, and assumes that it errs here as it did in "
        "testing."
    )
    if False in data["errors_fit"]:
        note += " Where the labelled share rules that out, only a bound can be given."
    return table(title, data, columns, note)


def rising(study: Study) -> Section:
    section = Section("What is rising")
    if not study.has_concerns or not study.has_timeline or not study.rises[1]:
        return section
    (rises, comparisons), period = study.rises, study.period
    method = (
        f"Each concern's share, and the hesitant share, in stretches of 1 to {STRETCHES[period][-1]} "
        f"{period}s is tested against the 4 weeks before (more for a long stretch), by Fisher's exact test. "
        f"The test allows for volume and for day-to-day swings, and p is adjusted for all {comparisons:,} "
        "comparisons."
    )
    columns: Columns = {
        "What": lambda row: Cell(w.label(row["label"]), strong=row["recent"]),
        "When": lambda row: w.days(row["from"], row["to"]),
        "Before": lambda row: w.percent(row["baseline_share"]),
        "During": lambda row: w.percent(row["share"]),
        "Posts": lambda row: f"{row['posts']:,} of {row['out_of']:,}",
        "Adjusted p": lambda row: w.p_value(row["adjusted_p"]),
        "Copies": lambda row: w.whole(row["copies"]),
        "Holds without them": lambda row: "no" if row["rests_on_copies"] else "yes",
    }
    note = f"{method} Copies repeat another post's words, but are not marked as reposts."
    section.blocks.append(
        table("Flagged rises", rises, columns, note) if len(rises) else f"Nothing is flagged. {method}"
    )
    section.blocks.append(_latest(study))
    return section


def _latest(study: Study) -> Table:
    def change(row: Row) -> str | Cell:
        if row["change"] is None:
            return w.NOTHING
        return f"{w.signed(row['change'])} ({w.signed(row['change_low'])} to {w.signed(row['change_high'])})"

    timeline = study.over_time.filter(pl.col("out_of") > 0)
    latest = timeline.filter(pl.col("period") == pl.max("period"))
    latest = latest.sort(pl.col("label").str.starts_with(CONCERN_FLAG), -pl.col("posts"), maintain_order=True)
    start = latest["period"][0]
    volume = study.volume_over_time.filter(period=start).row(0, named=True)
    note = f"{w.counted(volume['originals'], 'original post')}"
    if study.period == "week" and volume["days"] < 7:
        note += f" in {volume['days']} of the week's 7 days"
    if growth := round(volume["change_in_daily_originals"] or 0, 2):
        before = "a day than in the week before" if study.period == "week" else "than the day before"
        note += f": {abs(growth):.0%} {'fewer' if growth < 0 else 'more'} {before}"
    note += (
        ". The last day may be incomplete. These intervals do not allow for the many comparisons. No "
        "change is given across a gap or a new model."
    )
    columns: Columns = {
        "Stance or concern": lambda row: w.label(row["label"]),
        "Share of posts": share_of,
        "Change, in points": change,
        "Posts": lambda row: w.whole(row["posts"]),
    }
    return table(f"The latest {study.period} ({w.day(start)}) against the one before", latest, columns, note)


def over_time(study: Study) -> Section:
    section = Section(f"{study.period.capitalize()} by {study.period}")
    if not study.has_timeline:
        return section
    step, changes = shares.LENGTH[study.period], study.model_changes["concern"]["day"].to_list()
    volume = study.volume_over_time
    uncovered = pl.col("no_concern_model") if study.has_concerns else pl.lit(0)
    kinds = {
        "original": pl.col("originals") - uncovered,
        "not covered": uncovered,
        "reposts": pl.col("reposts"),
    }
    bars = volume.select(day="period", **kinds).unpivot(index="day", variable_name="series")
    bars = bars.filter(pl.col("value").sum().over("series") > 0)
    partial = "Weeks start on Monday; the first and last may be incomplete." if study.period == "week" else ""
    section.blocks.append(
        Chart(f"Posts each {study.period}", charts.stacked_volume(bars, step, changes), partial)
    )

    timeline = study.over_time.drop_nulls("share")
    series = timeline.select("label", "low", "high", day="period", value="share")
    name = pl.col("label").map_elements(w.label, pl.String)
    if len(stances := series.filter(pl.col("label").str.starts_with(STANCE_FLAG))):
        stances = stances.with_columns(series=name).drop("label")
        colours = [charts.VERMILION, charts.GREY, charts.BLUE, charts.GREEN, charts.PURPLE]
        spec = charts.lines(stances, step, _SHARE_AXIS, colours, changes)
        section.blocks.append(Chart("Stance over time", spec, "As labelled, with 95% intervals."))
    order = pl.DataFrame({"label": study.voiced}, {"label": pl.String})
    if len(concerns := order.join(series, "label", maintain_order="left_right")):
        concerns = concerns.with_columns(panel=name, series=pl.lit("share")).drop("label")
        spec = charts.lines(concerns, step, _SHARE_AXIS, [charts.BLUE], changes)
        section.blocks.append(
            Chart(
                "Concerns over time", spec, "With 95% intervals, cut off at the top. Each has its own scale."
            )
        )
    section.blocks.append(Fold(f"The numbers, by {study.period}", _numbers(study, timeline)))
    return section


def _numbers(study: Study, timeline: pl.DataFrame) -> list[Block]:
    columns: Columns = {
        "From": lambda row: w.day(row["period"]),
        "Original posts": lambda row: w.whole(row["originals"]),
        "Change in posts a day, %": lambda row: w.signed(row["change_in_daily_originals"]),
        "Reposts": lambda row: w.whole(row["reposts"]),
        **NOT_COVERED,
    }
    blocks: list[Block] = [table("Volume", study.volume_over_time.reverse(), columns)]
    if len(timeline):
        latest_first = timeline.sort("period", descending=True, maintain_order=True)
        labels = [*starting(study.originals, STANCE_FLAG), *study.voiced]

        def cell(row: Row) -> str:
            return w.percent(row["share"]) + (
                "" if row["change"] is None else f" ({w.signed(row['change'])})"
            )

        note = f"In brackets, the change in points from the {study.period} before. The CSV has the intervals."
        blocks.append(grid("Shares", latest_first, ("period", "From", w.day), ("label", labels), cell, note))
    if study.can_correct:
        dated = study.originals.select("concern_model", HESITANT_FLAG, shares.start_of(study.period))
        by_period = shares.hesitancy(dated.drop_nulls("period"), "period").reverse()
        blocks.append(_corrected(f"The corrected hesitant share by {study.period}", by_period))
    return blocks
