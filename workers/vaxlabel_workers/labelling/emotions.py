"""From an emotion model's raw outputs to intensities."""

from typing import Any

from vaxlabel_shared.labels import MAX_INTENSITY
from vaxlabel_workers.engine.engine import Outputs
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.labelling.scores import by_label
from vaxlabel_workers.models.spec import ModelSpec


def intensities(outputs: Outputs) -> Floats:
    """A row for each post. A long post has the mean of its windows."""
    return outputs.mean().clip(0, MAX_INTENSITY)


def emotion_fields(spec: ModelSpec, outputs: Outputs) -> list[dict[str, Any]]:
    scores = intensities(outputs)
    heads = [by_label(labels, scores[:, spec.columns(head)]) for head, labels in spec.heads.items()]
    return [{"emotions": dict(zip(spec.heads, row, strict=True))} for row in zip(*heads, strict=True)]
