"""Labelling in the caller's own process."""

from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any, overload

from vaxlabel.inputs import PostLike, as_posts
from vaxlabel_shared.labels import Quality, Task
from vaxlabel_shared.records import Result
from vaxlabel_workers.labelling.options import LabelOptions, ModelChoice
from vaxlabel_workers.labelling.pipeline import Pipeline


class Labeler:
    """Gives the same results as `vaxlabel label`. Each model loads when it is first needed."""

    def __init__(
        self,
        *,
        only: Task | None = None,
        quality: Quality = "fast",
        concern_model: ModelChoice = None,
        emotion_model: ModelChoice = None,
        gate: bool = True,
    ):
        options = LabelOptions(
            only=only, quality=quality, concern_model=concern_model, emotion_model=emotion_model, gate=gate
        )
        self._pipeline = Pipeline(options)
        self._one_at_a_time = Lock()

    @overload
    def label(self, posts: str | Mapping[str, Any]) -> Result: ...  # type: ignore[overload-overlap]
    @overload
    def label(self, posts: Iterable[PostLike]) -> list[Result]: ...
    def label(self, posts: PostLike | Iterable[PostLike]) -> Result | list[Result]:
        """A post is its text, or a dictionary with `text` and any of the other fields."""
        checked = as_posts(posts)
        with self._one_at_a_time:
            results = [Result(**data) for batch in self._pipeline.label(checked) for data in batch]
        return results[0] if isinstance(posts, str | Mapping) else results
