"""Scores a model's outputs on labelled posts, after the same steps that serving applies."""

from collections.abc import Callable

import numpy as np

from vaxlabel_cluster.training.corpus import Corpus
from vaxlabel_cluster.training.metrics import Scores, concern_scores, emotion_scores, mean_of_defined
from vaxlabel_shared.labels import HESITANT
from vaxlabel_workers.engine.engine import Engine, Outputs
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.concerns import Flags, choose_concerns, score_posts, thresholds_of
from vaxlabel_workers.labelling.emotions import intensities
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD, ModelSpec

# Scores the given rows of a corpus, so that the bootstrap can resample them.
Scorer = Callable[[np.ndarray], Scores]

_TEXTS_AT_ONCE = 512


def predict(
    engine: Engine, texts: list[str], advance: Callable[[float], None] = lambda posts: None
) -> Outputs:
    parts = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        parts.append(engine.predict(texts[start : start + _TEXTS_AT_ONCE]))
        advance(len(parts[-1].starts))
    counts = np.concatenate([part.counts for part in parts])
    return Outputs(np.concatenate([part.rows for part in parts]), counts.cumsum() - counts)


def concern_scorer(corpus: Corpus, chosen: Flags) -> Scorer:
    labels = tuple(label for head, label in corpus.outputs if head == CONCERN_HEAD)
    truth, known = corpus.flags(CONCERN_HEAD)
    return lambda rows: concern_scores(labels, chosen[rows], truth[rows], known[rows])


def emotion_scorer(corpus: Corpus, predicted: Floats) -> Scorer:
    known = corpus.weights > 0
    binary = bool(np.isin(corpus.targets, (0, 1)).all())
    return lambda rows: emotion_scores(
        corpus.outputs, predicted[rows], corpus.targets[rows], known[rows], binary
    )


def model_scorer(spec: ModelSpec, outputs: Outputs, corpus: Corpus) -> Scorer:
    """Concerns are scored without the gate, and the gate by the share of posts that it passes."""
    if spec.task == "emotion":
        return emotion_scorer(corpus, intensities(outputs))
    scores = score_posts(spec, outputs)
    concerns = concern_scorer(
        corpus, choose_concerns(scores.concerns, thresholds_of(spec), spec.heads[CONCERN_HEAD])
    )
    if STANCE_HEAD not in spec.heads:
        return concerns
    groups = dict(zip(spec.heads[STANCE_HEAD], corpus.flags(STANCE_HEAD)[0].T, strict=True))
    groups["all"] = np.ones(len(corpus.texts), bool)
    passed = {_passing(name): np.where(members, scores.hesitant, np.nan) for name, members in groups.items()}
    return lambda rows: concerns(rows) | {name: mean_of_defined(each[rows]) for name, each in passed.items()}


def _passing(stance: str) -> str:
    return f"gate passes, of {stance} posts"


def objective(spec: ModelSpec, outputs: Outputs, val: Corpus) -> float:
    """The one number, higher being better, by which trials are compared."""
    if spec.task == "emotion":
        return -float(np.average((intensities(outputs) - val.targets) ** 2, weights=val.weights))
    scores = model_scorer(spec, outputs, val)(np.arange(len(val.texts)))
    false_alarms = [scores[_passing(each)] for each in spec.heads.get(STANCE_HEAD, ()) if each != HESITANT]
    return float(np.nansum([scores["macro-F1"], -mean_of_defined(np.array(false_alarms))]))
