"""Daily emotions and concerns against daily figures: the paper's statistic, and a sound one beside it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from vaxlabel.analysis.columns import CONCERN_FLAG, concern_flags, emotion_scores
from vaxlabel.analysis.statistics import Floats, adjusted_association, holm

FEWEST_DAYS = 3
FEWEST_DAYS_TO_ADJUST = 10
_FEWEST_DAYS_FOR_WEEKDAYS = 21

_NUMBERS = (
    *("sum_r", "sum_p", "sum_slope", "sum_intercept", "mean_r", "mean_p", "mean_slope", "mean_intercept"),
    *("volume_r", "partial_r", "effective_days", "partial_p"),
)


def daily(originals: pl.DataFrame) -> pl.DataFrame:
    """A row for each day and signal. A concern's sum is its count of posts, and its mean is their share."""
    parts = []
    for task, signals in (("emotion", emotion_scores(originals)), ("concern", concern_flags(originals))):
        if signals:
            values = {signal: pl.col(signal).cast(pl.Float64) for signal in signals}
            totals = {
                signal: pl.struct(posts=each.count(), sum=each.sum()) for signal, each in values.items()
            }
            used = originals.group_by("day", model=f"{task}_model").len().drop_nulls()
            main = used.sort("len", pl.col("model").cast(pl.String)).unique("day", keep="last").drop("len")
            wide = originals.group_by("day").agg(**totals).join(main, "day").sort("day")
            parts.append(
                wide.unpivot(signals, index=["day", "model"], variable_name="signal").unnest("value")
            )
    return pl.concat(parts).filter(pl.col("posts") > 0).with_columns(mean=pl.col("sum") / pl.col("posts"))


def correlate(signals: pl.DataFrame, figures: pl.DataFrame) -> pl.DataFrame:
    """A row for each measure and signal with enough days in common. Holm's adjustment spans them all."""
    paired = figures.join(signals, "day", maintain_order="left_right")
    rows = [
        {"measure": measure, "signal": signal, "days": len(days), **dict(_statistics(days))}
        for (measure, signal), days in paired.group_by("measure", "signal", maintain_order=True)
        if len(days) >= FEWEST_DAYS
    ]
    schema = {"measure": pl.String, "signal": pl.String, "days": pl.Int64}
    return (
        pl.DataFrame(rows, schema | dict.fromkeys(_NUMBERS, pl.Float64))
        .fill_nan(None)
        .with_columns(
            sum_adjusted_p=holm(pl.col("sum_p")).over(pl.col("signal").str.starts_with(CONCERN_FLAG)),
            partial_adjusted_p=holm(pl.col("partial_p")),
        )
    )


def _statistics(days: pl.DataFrame) -> Iterator[tuple[str, Any]]:
    figure = days["value"].to_numpy()
    if np.ptp(figure) == 0:
        return
    for statistic in ("sum", "mean"):
        if np.ptp(values := days[statistic].to_numpy()) > 1e-9:
            line = stats.linregress(figure, values)
            named = {"r": line.rvalue, "p": line.pvalue, "slope": line.slope, "intercept": line.intercept}
            yield from ((f"{statistic}_{name}", value) for name, value in named.items())
    with warnings.catch_warnings(action="ignore"):  # the same number of posts each day has no correlation
        yield "volume_r", np.corrcoef(figure, days["posts"])[0, 1]
    numbers = days["day"].cast(pl.Int64).to_numpy()
    if len(days) >= FEWEST_DAYS_TO_ADJUST and (
        found := adjusted_association(figure, days["mean"].to_numpy(), numbers, _controls(days))
    ):
        yield from {
            "partial_r": found.r,
            "effective_days": found.effective_days,
            "partial_p": found.p,
        }.items()


def _controls(days: pl.DataFrame) -> Floats:
    """What could move both series without either touching the other: time, the weekday, a new model."""
    kinds = days.select("model", weekday=pl.col("day").dt.weekday())
    if len(days) < _FEWEST_DAYS_FOR_WEEKDAYS:
        kinds = kinds.drop("weekday")
    return np.column_stack([np.arange(len(days), dtype=float), kinds.to_dummies().to_numpy()])
