"""Chooses a concern model's thresholds on validation data."""

import numpy as np

from vaxlabel_cluster.training.corpus import Corpus
from vaxlabel_cluster.training.metrics import concern_scores
from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_shared.labels import HESITANT
from vaxlabel_workers.engine.engine import Outputs
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.concerns import Flags, choose_concerns, score_posts
from vaxlabel_workers.labelling.scores import sigmoid
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD, ModelSpec

_LOGITS = np.linspace(-3, 3, 61, dtype=np.float32)
# F1 jumps about between neighbouring thresholds; the peak of the smoothed curve holds up on new data.
_SMOOTHING = np.exp(-((_LOGITS[:, None] - _LOGITS) ** 2) / (2 * 0.4**2))
# A label with this many validation posts goes halfway from the common threshold to its own best.
_POSTS_FOR_HALF_TRUST = 50


def with_thresholds(spec: ModelSpec, recipe: Recipe, outputs: Outputs, val: Corpus) -> ModelSpec:
    if STANCE_HEAD in spec.heads:
        spec = spec.model_copy(update={"gate_threshold": _gate_threshold(spec, recipe, outputs, val)})
    labels = spec.heads[CONCERN_HEAD]
    if recipe.threshold:
        thresholds = [recipe.threshold] * len(labels)
    else:
        rows = val.rows_labelled_for(CONCERN_HEAD)
        truth, known = (each[rows] for each in val.flags(CONCERN_HEAD))
        thresholds = tune_thresholds(labels, score_posts(spec, outputs).concerns[rows], truth, known).tolist()
    return spec.model_copy(
        update={"thresholds": {label: round(at, 3) for label, at in zip(labels, thresholds, strict=True)}}
    )


def tune_thresholds(labels: tuple[str, ...], scores: Floats, truth: Flags, known: Flags) -> Floats:
    curves = []
    for threshold in sigmoid(_LOGITS):
        chosen = choose_concerns(scores, np.full(len(labels), threshold), labels)
        measured = concern_scores(labels, chosen, truth, known)
        overall = measured["macro-F1"] + measured["Jaccard per tweet"]
        alone = concern_scores(labels, scores >= threshold, truth, known)
        curves.append([overall, *(alone[f"{label}: F1"] for label in labels)])
    smoothed = _SMOOTHING @ np.nan_to_num(curves) / _SMOOTHING.sum(1, keepdims=True)
    peaks = _LOGITS[smoothed.argmax(axis=0)]
    posts = (truth & known).sum(0)
    return sigmoid(peaks[0] + (peaks[1:] - peaks[0]) * posts / (posts + _POSTS_FOR_HALF_TRUST))


def _gate_threshold(spec: ModelSpec, recipe: Recipe, outputs: Outputs, val: Corpus) -> float:
    """The strictest that still passes the recipe's share of the posts known to voice a concern."""
    column = spec.heads[STANCE_HEAD].index(HESITANT)
    hesitant = val.flags(STANCE_HEAD)[0][:, column]
    with_concern = hesitant & val.flags(CONCERN_HEAD)[1].any(axis=1)
    rows = with_concern if with_concern.any() else hesitant
    stances = score_posts(spec, outputs).stances
    if stances is None or not rows.any():
        return spec.gate_threshold
    return round(float(np.quantile(stances[rows, column], 1 - recipe.gate_pass_share)), 4)
