"""Finds stretches of time in which a concern's share of posts rose above the weeks before."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from vaxlabel.analysis.columns import CONCERN_FLAG, HESITANT_FLAG
from vaxlabel.analysis.options import Period
from vaxlabel.analysis.shares import LENGTH, start_of, tally
from vaxlabel.analysis.statistics import ALPHA, dispersion, fisher_greater

# In periods. A jump shows in a short stretch, and a slow climb in a long one.
STRETCHES = {"day": (1, 2, 4, 7, 14, 28), "week": (1, 2, 3, 4, 8)}
BASELINE = {"day": 28, "week": 4}
RECENT = timedelta(days=6)

# The exact test is slow on large counts, and below this many standard errors it would flag nothing.
_WORTH_TESTING = 1.5


def find_rises(originals: pl.DataFrame, period: Period) -> tuple[pl.DataFrame, int]:
    """The flagged rises, latest first, and how many comparisons were made.

    Each model's posts are tested apart, so that a change of model is never a rise.
    """
    daily = tally(originals, "concern_model", "day").filter(
        pl.col("label").str.starts_with(CONCERN_FLAG) | (pl.col("label") == HESITANT_FLAG),
        pl.col("day").is_not_null(),
        pl.col("out_of") > 0,
    )
    scans = [
        _scan(series, period).with_columns(label=pl.lit(label), model=pl.lit(model))
        for (model, label), series in daily.group_by("concern_model", "label", maintain_order=True)
    ]
    comparisons = sum(map(len, scans))
    if not comparisons:
        return pl.DataFrame(), 0
    last_day: Any = originals["day"].max()
    tests = pl.concat(scans).with_columns(
        pl.col("to").clip(upper_bound=last_day),
        adjusted_p=(pl.col("p") * comparisons).clip(upper_bound=1),
        recent=pl.col("to") >= last_day - RECENT,
    )
    flagged = tests.filter(pl.col("adjusted_p") < ALPHA).sort("p", "excess", descending=[False, True])
    rises = flagged.filter(pl.Series(_strongest(flagged), dtype=pl.Boolean)).drop("excess")
    copies = [_copies(originals, rise, comparisons) for rise in rises.to_dicts()]
    rises = rises.hstack(pl.DataFrame(copies, {"copies": int, "rests_on_copies": bool}, orient="row"))
    return rises.sort("to", "p", descending=[True, False], maintain_order=True), comparisons


def _copies(originals: pl.DataFrame, rise: dict[str, Any], comparisons: int) -> tuple[int, bool]:
    """How many of its posts repeat another's words, and whether it would go unflagged without those."""
    during = pl.col("day") >= rise["from"]
    repeats = pl.len() - pl.col("wording").n_unique()
    voiced = originals.select("day", "wording", "concern_model", rise["label"]).filter(
        pl.col(rise["label"]),
        pl.col("day").is_between(rise["baseline_from"], rise["to"]),
        concern_model=rise["model"],
    )
    copies, before = (voiced.filter(when).select(repeats).item() for when in (during, ~during))
    counts = np.array([[rise[name]] for name in ("posts", "out_of", "baseline_posts", "baseline_out_of")])
    distinct = counts - [[copies], [copies], [before], [before]]
    p = fisher_greater(*np.rint(distinct / rise["dispersion"]))[0]
    return copies, bool(copies and not p * comparisons < ALPHA)


def _scan(days: pl.DataFrame, period: Period) -> pl.DataFrame:
    """Every stretch against the periods before it. Periods without posts are passed over."""
    spread = dispersion(*(days[name].to_numpy().astype(float) for name in ("posts", "out_of")))
    periods = days.group_by(start_of(period)).agg(pl.col("posts", "out_of").sum()).sort("period")
    posts, totals = (np.append(0, periods[name].cum_sum()) for name in ("posts", "out_of"))
    lengths, ends = (each.ravel() for each in np.meshgrid(STRETCHES[period], np.arange(len(periods)) + 1))
    lengths, ends = lengths[ends > lengths], ends[ends > lengths]
    starts = ends - lengths
    baselines = np.maximum(0, starts - np.maximum(BASELINE[period], 2 * lengths))
    count, total = posts[ends] - posts[starts], totals[ends] - totals[starts]
    count_before, total_before = posts[starts] - posts[baselines], totals[starts] - totals[baselines]

    pooled = (count + count_before) / (total + total_before)
    error = np.sqrt(spread * pooled * (1 - pooled) * (1 / total + 1 / total_before))
    excess = (count / total - count_before / total_before) / np.maximum(error, 1e-12)
    p, tested = np.ones(len(ends)), excess > _WORTH_TESTING
    p[tested] = fisher_greater(
        *(np.rint(each[tested] / spread) for each in (count, total, count_before, total_before))
    )
    return pl.DataFrame(
        {
            "from": periods["period"].gather(starts),
            "to": periods["period"].gather(ends - 1) + (LENGTH[period] - LENGTH["day"]),
            "posts": count,
            "out_of": total,
            "share": count / total,
            "baseline_from": periods["period"].gather(baselines),
            "baseline_posts": count_before,
            "baseline_out_of": total_before,
            "baseline_share": count_before / total_before,
            "dispersion": np.full(len(ends), spread),
            "p": np.nan_to_num(p, nan=1),
            "excess": excess,
        }
    )


def _strongest(flagged: pl.DataFrame) -> list[bool]:
    """One rise shows in many stretches. Of those that overlap, this keeps the first."""
    kept: dict[str, list[tuple[date, date]]] = {}
    keep = []
    for label, start, end in flagged.select("label", "from", "to").iter_rows():
        earlier = kept.setdefault(label, [])
        keep.append(all(end < other_start or other_end < start for other_start, other_end in earlier))
        if keep[-1]:
            earlier.append((start, end))
    return keep
