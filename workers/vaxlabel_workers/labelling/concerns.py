"""From a concern model's raw outputs to stance, concerns and their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vaxlabel_shared.labels import HESITANT, NO_LISTED_REASON
from vaxlabel_workers.engine.engine import Outputs
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.scores import by_label, sigmoid, softmax
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD, ModelSpec

Flags = NDArray[np.bool_]

_DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class ConcernScores:
    """A row for each post."""

    concerns: Floats
    stances: Floats | None
    hesitant: Flags


def score_posts(spec: ModelSpec, outputs: Outputs) -> ConcernScores:
    """A long post has the stance of its most hesitant window, and the concerns of all that pass the gate."""
    concerns = sigmoid(outputs.rows[:, spec.columns(CONCERN_HEAD)])
    if STANCE_HEAD not in spec.heads:
        everyone = np.ones(len(outputs.starts), bool)
        return ConcernScores(np.maximum.reduceat(concerns, outputs.starts), None, everyone)
    stances = softmax(outputs.rows[:, spec.columns(STANCE_HEAD)])
    hesitancy = stances[:, spec.heads[STANCE_HEAD].index(HESITANT)]
    post_of_window = np.repeat(np.arange(len(outputs.starts)), outputs.counts)
    most_hesitant = np.lexsort((-hesitancy, post_of_window))[outputs.starts]
    passes = hesitancy >= spec.gate_threshold
    counted = passes | ~passes[most_hesitant][post_of_window]
    strongest = np.maximum.reduceat(concerns * counted[:, None], outputs.starts)
    return ConcernScores(strongest, stances[most_hesitant], passes[most_hesitant])


def thresholds_of(spec: ModelSpec) -> Floats:
    return np.array([spec.thresholds.get(each, _DEFAULT_THRESHOLD) for each in spec.heads[CONCERN_HEAD]], "f")


def choose_concerns(scores: Floats, thresholds: Floats, labels: tuple[str, ...]) -> Flags:
    """At least one label for each post, and `none` only ever alone."""
    chosen: Flags = scores >= thresholds
    best = (scores / np.maximum(thresholds, 1e-6)).argmax(axis=1)
    chosen[np.arange(len(scores)), best] = True
    if NO_LISTED_REASON in labels:
        none = labels.index(NO_LISTED_REASON)
        chosen[best == none] = False
        chosen[:, none] = best == none
    return chosen


def concern_fields(spec: ModelSpec, outputs: Outputs, gate: bool) -> list[dict[str, Any]]:
    labels = spec.heads[CONCERN_HEAD]
    scores = score_posts(spec, outputs)
    chosen = choose_concerns(scores.concerns, thresholds_of(spec), labels)
    if gate:
        chosen &= scores.hesitant[:, None]
    fields: list[dict[str, Any]] = [
        {"concerns": [label for label, on in zip(labels, row, strict=True) if on], "concern_scores": named}
        for row, named in zip(chosen.tolist(), by_label(labels, scores.concerns), strict=True)
    ]
    if scores.stances is not None:
        names = spec.heads[STANCE_HEAD]
        ranked = scores.stances.copy()
        ranked[:, names.index(HESITANT)] = np.where(scores.hesitant, np.inf, -np.inf)
        for each, best, named in zip(fields, ranked.argmax(1), by_label(names, scores.stances), strict=True):
            each.update(stance=names[best], stance_scores=named)
    return fields
