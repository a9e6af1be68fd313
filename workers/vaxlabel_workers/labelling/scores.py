"""Arithmetic that both kinds of model need."""

from collections.abc import Sequence

import numpy as np

from vaxlabel_workers.engine.tokens import Floats

_DECIMALS = 4


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits)).astype(np.float32)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def by_label(labels: Sequence[str], scores: Floats) -> list[dict[str, float]]:
    return [dict(zip(labels, row, strict=True)) for row in scores.astype(float).round(_DECIMALS).tolist()]
