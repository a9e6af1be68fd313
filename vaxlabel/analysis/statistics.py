"""The intervals and tests, apart from the data that they are used on. docs/report.md states each."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]

ALPHA = 0.05
_Z = float(stats.norm.isf(ALPHA / 2))
_FEWEST_DAYS_FOR_DISPERSION = 8
_JUMP = 3  # standard deviations


def wilson(count: pl.Expr, total: pl.Expr) -> dict[str, pl.Expr]:
    """A share with its Wilson interval; null where there is nothing to take a share of."""
    total = pl.when(total > 0).then(total.cast(pl.Float64))
    share = count / total
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    half = _Z * (total * share * (1 - share) + _Z**2 / 4).sqrt() / (total + _Z**2)
    return {"share": share, "low": (centre - half).clip(0, 1), "high": (centre + half).clip(0, 1)}


def newcombe(suffix: str) -> dict[str, pl.Expr]:
    """The change from one Wilson interval, in columns with this suffix, to another, with its own interval."""
    share, low, high = (pl.col(name) for name in ("share", "low", "high"))
    before, low_before, high_before = (pl.col(name + suffix) for name in ("share", "low", "high"))
    change = share - before
    return {
        "change": change,
        "change_low": change - ((share - low) ** 2 + (high_before - before) ** 2).sqrt(),
        "change_high": change + ((high - share) ** 2 + (before - low_before) ** 2).sqrt(),
    }


def rogan_gladen(
    count: pl.Expr, total: pl.Expr, caught: tuple[int, int], false_alarms: tuple[int, int]
) -> dict[str, pl.Expr]:
    """The true share behind an imperfect test. Its interval includes the doubt about the two error rates.

    `errors_fit` is false if no true share would give this count. Then the rate that it contradicts is taken
    as unknown, and the interval is the bound that the other rate gives.
    """
    sensitivity, false_rate = caught[0] / caught[1], false_alarms[0] / false_alarms[1]
    seen = wilson(count, total)
    unbounded = (seen["share"] - false_rate) / (sensitivity - false_rate)
    share = unbounded.clip(0, 1)
    smoothed = (count + 2) / (total + 4)  # a share of 0 or 1 in a few posts is not a certain one
    variance = (
        smoothed * (1 - smoothed) / total
        + share**2 * sensitivity * (1 - sensitivity) / caught[1]
        + (1 - share) ** 2 * false_rate * (1 - false_rate) / false_alarms[1]
    )
    half = _Z * variance.sqrt() / (sensitivity - false_rate)
    too_few, too_many = unbounded + half < 0, unbounded - half > 1
    fewest_caught = wilson(*map(pl.lit, caught))["low"]
    most_false = wilson(*map(pl.lit, false_alarms))["high"]
    low = pl.when(too_many).then((seen["low"] - most_false) / (1 - most_false)).otherwise(share - half)
    high = pl.when(too_few).then(seen["high"] / fewest_caught).otherwise(share + half)
    return {
        "corrected": share,
        "corrected_low": low.clip(0, 1),
        "corrected_high": high.clip(0, 1),
        "errors_fit": ~(too_few | too_many),
    }


def holm(p: pl.Expr) -> pl.Expr:
    """Holm's adjustment for the column's non-null tests."""
    scaled = (p.sort(nulls_last=True) * (p.count().cast(pl.Int64) - pl.int_range(pl.len()))).cum_max()
    return scaled.clip(upper_bound=1).gather(p.rank("ordinal") - 1)


def dispersion(counts: Floats, totals: Floats) -> float:
    """How many times more a daily share varies than chance would have it. A few real jumps do not count."""
    if len(counts) < _FEWEST_DAYS_FOR_DISPERSION:
        return 1.0
    pooled = (counts[1:] + counts[:-1]) / (totals[1:] + totals[:-1])
    chance = np.sqrt(pooled * (1 - pooled) * (1 / totals[1:] + 1 / totals[:-1]))
    steps = np.divide(np.abs(np.diff(counts / totals)), chance, out=np.zeros_like(chance), where=chance > 0)
    usual = max(1.0, np.median(steps) / stats.norm.isf(0.25))
    return max(1.0, float(np.mean(steps[steps < _JUMP * usual] ** 2)))


def fisher_greater(count: Floats, total: Floats, count_before: Floats, total_before: Floats) -> Floats:
    """One-sided p of Fisher's exact test, for many tables at once."""
    p: Floats = stats.hypergeom.sf(count - 1, total + total_before, count + count_before, total)
    return p


@dataclass(frozen=True)
class Association:
    r: float
    effective_days: float
    p: float


def adjusted_association(
    x: Floats, y: Floats, days: NDArray[np.int64], controls: Floats
) -> Association | None:
    """The correlation of x's ranks with y, without the controls' part, tested on an effective sample size.

    y is not ranked: a rare share is mostly 0 on days with few posts, so its ranks would measure volume.
    None if the controls explain one of the series wholly, or too little is left to test.
    """
    series = np.column_stack([stats.rankdata(x), y])
    design = np.column_stack([np.ones(len(x)), controls])
    fit, _, parameters, _ = np.linalg.lstsq(design, series)
    residuals = series - design @ fit
    if residuals.std(axis=0).min() < 1e-7:
        return None
    residuals /= residuals.std(axis=0)
    r = float(np.corrcoef(residuals.T)[0, 1])
    unexplained = max(1 - r**2, 1e-12)
    lags = np.arange(1, len(x) // 3 + 1)
    one, other = (_autocorrelation(each, days, len(lags)) for each in residuals.T)
    inflation = max(1.0, 1 + 2 * float((len(x) / (len(x) - lags) * one * other).sum()))
    # White's allowance for unequal variances, since days with few posts swing more.
    scores = residuals[:, 0] * (residuals[:, 1] - r * residuals[:, 0])
    inflation *= max(1.0, float(np.mean(scores**2)) / unexplained)
    effective_days = (len(x) - int(parameters) + 1) / inflation
    if effective_days <= 2:
        return None
    t = abs(r) * np.sqrt((effective_days - 2) / unexplained)
    return Association(r, effective_days, float(2 * stats.t.sf(t, effective_days - 2)))


def _autocorrelation(centred: Floats, days: NDArray[np.int64], lags: int) -> Floats:
    """At lags of 1, 2... calendar days, from the pairs that gaps leave, scaled as if there were no gaps."""
    values, present = np.zeros((2, days[-1] - days[0] + 1 + lags))
    values[days - days[0]], present[days - days[0]] = centred, 1
    products, pairs = (np.correlate(each, each[:-lags])[1:] for each in (values, present))
    without_gaps = len(centred) - np.arange(1, lags + 1)
    scaled: Floats = products / np.maximum(pairs, 1) * without_gaps / (centred @ centred)
    return scaled
