"""The emotion paper's descriptions of the scores, and its comparison of two keywords."""

import warnings

import numpy as np
import polars as pl
from scipy import stats

from vaxlabel.analysis.columns import emotion_scores, keyword_flag
from vaxlabel.analysis.groups import Groups
from vaxlabel.analysis.statistics import Floats, holm

_QUANTILES = np.arange(1, 100) / 100
_WHISKER = 1.5


def _named(frame: pl.DataFrame) -> pl.DataFrame:
    """Splits the column `score`, such as reader_joy, in two."""
    parts = pl.col("score").str.splitn("_", 2).struct.rename_fields(["perspective", "emotion"])
    return frame.with_columns(parts).unnest("score")


def _values(scores: pl.Series) -> Floats:
    """Sorted, which NumPy does fast, and which speeds up all that follows."""
    return np.sort(scores.drop_nulls().to_numpy()).astype(float)


def distributions(originals: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The numbers of a box plot for each score, and the percentiles for Q-Q plots."""
    boxes, quantiles = [], []
    for score in emotion_scores(originals):
        values = _values(originals[score])
        points = np.interp(_QUANTILES * (len(values) - 1), np.arange(len(values)), values)
        q1, median, q3 = points[[24, 49, 74]]
        inside = values[(values >= q1 - _WHISKER * (q3 - q1)) & (values <= q3 + _WHISKER * (q3 - q1))]
        boxes.append((score, len(values), values.mean(), inside[0], q1, median, q3, inside[-1], values[-1]))
        quantiles.append(pl.DataFrame({"score": score, "quantile": _QUANTILES, "value": points}))
    names = ["score", "posts", "mean", "low_whisker", "q1", "median", "q3", "high_whisker", "highest"]
    paired = _named(pl.concat(quantiles)).pivot("perspective", index=["emotion", "quantile"], values="value")
    return _named(pl.DataFrame(boxes, names, orient="row")), paired


def means(originals: pl.DataFrame, groups: Groups) -> pl.DataFrame:
    """In each group, each emotion's mean and its share of that perspective's total."""
    scores = emotion_scores(originals)
    values = {score: pl.col(score).cast(pl.Float64) for score in scores}
    summaries = {score: pl.struct(posts=each.count(), mean=each.mean()) for score, each in values.items()}
    wide = groups.in_order(
        [part.group_by("group").agg(**summaries) for part in groups.split(originals, *scores)]
    )
    long = wide.unpivot(scores, index="group", variable_name="score").unnest("value").drop_nulls("mean")
    total = pl.col("mean") * pl.col("posts")
    share = (total / total.sum().over("group", "perspective")).fill_nan(None)
    return _named(groups.in_order([long])).with_columns(share=share)


def compare(originals: pl.DataFrame, keywords: tuple[str, str]) -> pl.DataFrame:
    """Two-sample Kolmogorov-Smirnov tests; empty unless each keyword has posts.

    The paper's takes every post with a keyword. The test assumes two separate samples, so the sound one
    leaves out the posts with both.
    """
    has_a, has_b = (originals[keyword_flag(keyword)] for keyword in keywords)
    rows = []
    for score in emotion_scores(originals):
        a, b, only_a, only_b = (
            _values(originals[score].filter(each)) for each in (has_a, has_b, has_a & ~has_b, has_b & ~has_a)
        )
        if len(a) and len(b):
            paper = _ks(a, b)
            sound = paper if len(a) == len(only_a) else _ks(only_a, only_b)
            means = (each.mean() if len(each) else None for each in (only_a, only_b))
            rows.append((score, len(a), len(b), *paper, len(a) - len(only_a), *means, *sound))
    schema = {
        "score": pl.String,
        **dict.fromkeys(("posts_a", "posts_b"), pl.Int64),
        **dict.fromkeys(("paper_d", "paper_p"), pl.Float64),
        "posts_with_both": pl.Int64,
        **dict.fromkeys(("mean_only_a", "mean_only_b", "d", "p"), pl.Float64),
    }
    return _named(pl.DataFrame(rows, schema, orient="row")).with_columns(adjusted_p=holm(pl.col("p")))


def _ks(a: Floats, b: Floats) -> tuple[float | None, float | None]:
    if not (len(a) and len(b)):
        return None, None
    # SciPy warns when it moves from the exact p to the asymptotic one.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        result = stats.ks_2samp(a, b)
    return float(result.statistic), float(result.pvalue)
