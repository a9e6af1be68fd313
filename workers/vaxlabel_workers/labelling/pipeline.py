"""Labelling in one process, with neither Ray nor Redis."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from vaxlabel_shared.batching import batched
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_workers.labelling.join import join, languages_of
from vaxlabel_workers.labelling.labeller import TaskLabeller
from vaxlabel_workers.labelling.options import LabelOptions

_BATCH_POSTS = 1024
_BATCH_CHARACTERS = 500_000


def post_batches(posts: Iterable[Post], count: int | None = None) -> Iterator[list[Post]]:
    return batched(posts, count or _BATCH_POSTS, _BATCH_CHARACTERS, lambda post: len(post.text))


class Pipeline:
    def __init__(self, options: LabelOptions):
        self._labellers = {task: TaskLabeller(task, options) for task in options.tasks}

    def label(self, posts: Iterable[Post], language: str | None = None) -> Iterator[list[ResultData]]:
        """Results in the posts' order, a batch at a time. A given `language` is not checked."""
        for batch in post_batches(posts):
            texts = [post.text for post in batch]
            languages = [language] * len(batch) if language else languages_of(batch)
            # Side by side, so that one model has the cores while the other loads or tokenizes.
            with ThreadPoolExecutor() as pool:
                parts = {
                    task: pool.submit(each.label, texts, languages) for task, each in self._labellers.items()
                }
            yield join(batch, languages, {task: part.result() for task, part in parts.items()})
