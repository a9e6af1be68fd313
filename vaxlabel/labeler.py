"""Labelling in the caller's own process."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from threading import Lock
from typing import Any, TypeVar, overload

from pydantic import ValidationError

from vaxlabel.inputs import Frame, PostLike, is_frame, is_one_post, posts_of
from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_shared.formats.table import SHIPPED_SCORE_COLUMNS
from vaxlabel_shared.labels import Quality, Task
from vaxlabel_shared.records import Post, Result, ResultData
from vaxlabel_workers.labelling.options import LabelOptions, ModelChoice
from vaxlabel_workers.labelling.pipeline import Pipeline, post_batches

FrameT = TypeVar("FrameT", bound=Frame)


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
        try:
            options = LabelOptions(
                only=only,
                quality=quality,
                concern_model=concern_model,
                emotion_model=emotion_model,
                gate=gate,
            )
        except ValidationError as error:
            raise VaxlabelError(describe(error)) from None
        self._pipeline = Pipeline(options)
        self._score_columns = [column for task in options.tasks for column in SHIPPED_SCORE_COLUMNS[task]]
        self._one_at_a_time = Lock()

    @overload
    def label(self, posts: str | Mapping[str, Any]) -> Result: ...  # type: ignore[overload-overlap]
    @overload
    def label(self, posts: FrameT, *, text_column: str | int | None = None) -> FrameT: ...
    @overload
    def label(self, posts: Collection[PostLike]) -> list[Result]: ...
    @overload
    def label(self, posts: Iterator[PostLike]) -> Iterator[Result]: ...
    @overload
    def label(self, posts: Iterable[PostLike]) -> Iterable[Result]: ...
    def label(self, posts: Any, *, text_column: str | int | None = None) -> Any:
        """A post is its text, or a dictionary with `text` and any of the other fields.

        One post gives a result, and a list of them a list. A generator gives a generator, which labels
        as it is read. A data frame gives a copy with the labels as further columns.
        """
        if is_frame(posts, text_column):
            return self._label_frame(posts, text_column)
        results = self._results(posts)
        if is_one_post(posts):
            return next(results)
        return list(results) if isinstance(posts, Collection) else results

    def _results(self, given: PostLike | Iterable[PostLike]) -> Iterator[Result]:
        with posts_of(given) as posts:
            yield from (Result(**data) for data in self._labelled(posts))

    def _labelled(self, posts: Iterable[Post]) -> Iterator[ResultData]:
        for batch in post_batches(posts):
            with self._one_at_a_time:
                results = [data for part in self._pipeline.label(batch) for data in part]
            yield from results

    def _label_frame(self, frame: Frame, text_column: str | int | None) -> Any:
        from vaxlabel.frames import posts_to_label, with_labels

        posts = posts_to_label(frame, text_column)
        results = self._labelled(filter(None, posts))
        return with_labels(frame, (next(results) if post else None for post in posts), self._score_columns)
