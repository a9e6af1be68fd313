"""Distillation: a teacher model's scores become labels for the student to learn."""

from dataclasses import replace

import numpy as np

from vaxlabel_cluster.training.corpus import Corpus
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import HESITANT
from vaxlabel_workers.engine.engine import Outputs
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.concerns import score_posts
from vaxlabel_workers.labelling.emotions import intensities
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD, ModelSpec

# The teacher learnt concerns from hesitant posts only, so its view of other posts counts for little.
_WEIGHT_WHEN_NOT_HESITANT = 0.2


def check_teacher(teacher: ModelSpec, corpus: Corpus) -> None:
    if not set(teacher.outputs) & set(corpus.outputs):
        raise VaxlabelError(f"the teacher {teacher.name} knows none of the labels of the training data")


def taught(corpus: Corpus, teacher: ModelSpec, outputs: Outputs, teacher_share: float) -> Corpus:
    """Absent labels become the teacher's, and given ones move towards it by `teacher_share`."""
    scores, confidence = _teachings(teacher, outputs)
    targets, weights = corpus.targets.copy(), corpus.weights.copy()
    for own, output in enumerate(teacher.outputs):
        if output in corpus.outputs:
            column = corpus.outputs.index(output)
            given = weights[:, column] > 0
            targets[:, column] += np.where(given, teacher_share, 1) * (scores[:, own] - targets[:, column])
            weights[~given, column] = confidence[~given, own]
    return replace(corpus, targets=targets, weights=weights)


def _teachings(teacher: ModelSpec, outputs: Outputs) -> tuple[Floats, Floats]:
    scores = intensities(outputs)
    confidence = np.ones_like(scores)
    if teacher.task == "concern":
        posts = score_posts(teacher, outputs)
        scores[:, teacher.columns(CONCERN_HEAD)] = posts.concerns
        if posts.stances is not None:
            scores[:, teacher.columns(STANCE_HEAD)] = posts.stances
            hesitancy = posts.stances[:, [teacher.heads[STANCE_HEAD].index(HESITANT)]]
            confidence[:, teacher.columns(CONCERN_HEAD)] = np.interp(
                hesitancy, (0, 1), (_WEIGHT_WHEN_NOT_HESITANT, 1)
            )
    return scores, confidence
