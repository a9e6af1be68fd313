"""Scores of predictions against labels, any of which may be absent, with bootstrap intervals."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from vaxlabel_cluster.training.datasets import Output
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.concerns import Flags

Scores = dict[str, float]

_RESAMPLES = 1000


class Estimate(NamedTuple):
    """A score and its 95% interval."""

    value: float
    low: float
    high: float


def mean_of_defined(values: np.ndarray) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def concern_scores(labels: tuple[str, ...], chosen: Flags, truth: Flags, known: Flags) -> Scores:
    """A label that is neither true nor chosen anywhere has no score, and is left out of the means."""
    chosen, truth = chosen & known, truth & known
    both, either = chosen & truth, chosen | truth
    hits = both.sum(0)
    f1 = _ratio(2 * hits, chosen.sum(0) + truth.sum(0))
    scores = {
        "macro-F1": mean_of_defined(f1),
        "Jaccard per tweet": mean_of_defined(_ratio(both.sum(1), either.sum(1))),
        "Jaccard per class": mean_of_defined(_ratio(hits, either.sum(0))),
    }
    by_label = {"F1": f1, "precision": _ratio(hits, chosen.sum(0)), "recall": _ratio(hits, truth.sum(0))}
    for measure, values in by_label.items():
        scores |= {f"{label}: {measure}": float(value) for label, value in zip(labels, values, strict=True)}
    return scores


def emotion_scores(
    outputs: list[Output], predicted: Floats, truth: Floats, known: Flags, binary: bool
) -> Scores:
    """`binary` labels only say whether an emotion is present, so they get the area under the ROC curve."""
    columns = [(predicted[rows, place], truth[rows, place]) for place, rows in enumerate(known.T)]
    measures = {"AUC": _auc} if binary else {"MSE": _mse, "Pearson": _pearson}
    heads = np.array([head for head, _ in outputs])
    scores: Scores = {}
    for name, measure in measures.items():
        values = np.array([measure(*pair) if len(pair[0]) else np.nan for pair in columns])
        scores[name] = mean_of_defined(values)
        if len(labelled_heads := dict.fromkeys(heads[known.any(0)])) > 1:
            scores |= {f"{head} {name}": mean_of_defined(values[heads == head]) for head in labelled_heads}
        scores |= {
            f"{head} {label}: {name}": float(v) for (head, label), v in zip(outputs, values, strict=True)
        }
    return scores


def _mse(predicted: Floats, truth: Floats) -> float:
    return float(np.mean((predicted - truth) ** 2))


def _pearson(predicted: Floats, truth: Floats) -> float:
    return float(np.corrcoef(predicted, truth)[0, 1]) if np.ptp(predicted) and np.ptp(truth) else np.nan


def _auc(predicted: Floats, truth: Floats) -> float:
    present, absent = int(truth.sum()), int((truth == 0).sum())
    if not present or not absent:
        return np.nan
    return float((rankdata(predicted)[truth > 0].mean() - (present + 1) / 2) / absent)


def bootstrap(score_rows: Callable[[np.ndarray], Scores], count: int) -> dict[str, Estimate]:
    """Resamples posts. Scores that these labels cannot give are left out."""
    rng = np.random.default_rng(0)
    whole = {name: value for name, value in score_rows(np.arange(count)).items() if np.isfinite(value)}
    samples = [score_rows(rng.integers(count, size=count)) for _ in range(_RESAMPLES)]
    table = np.array([[sample.get(name, np.nan) for name in whole] for sample in samples])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        intervals = np.nanpercentile(table, [2.5, 97.5], axis=0).T.tolist() if whole else []
    return {name: Estimate(whole[name], *interval) for name, interval in zip(whole, intervals, strict=True)}
