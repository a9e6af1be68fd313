"""Labelling through the model deployments: one handle call for each batch and model."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from orjson import Fragment

from vaxlabel_shared.labels import Task
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_workers.labelling.join import join, languages_of
from vaxlabel_workers.labelling.json_join import join_as_json
from vaxlabel_workers.labelling.pipeline import post_batches
from vaxlabel_workers.serve.language_helper import languages_from_helper

Handles = Mapping[Task, Any]

LARGE_BATCH_POSTS = 2048
# More than an ordinary batch, so that only a service with fast models starts the helper.
_POSTS_WORTH_A_HELPER = 768


async def label_remotely(models: Handles, posts: Sequence[Post]) -> list[ResultData]:
    results: list[ResultData] = []
    for batch in post_batches(posts):
        languages = languages_of(batch)
        results += join(batch, languages, await _call_each(models, "label", batch, languages))
    return results


async def label_as_json(models: Handles, posts: Sequence[Post]) -> list[Fragment]:
    """The same results, at the least cost to this process."""
    results: list[Fragment] = []
    for batch in post_batches(posts, LARGE_BATCH_POSTS):
        large = len(batch) >= _POSTS_WORTH_A_HELPER
        languages = await languages_from_helper(batch) if large else languages_of(batch)
        results += join_as_json(batch, languages, await _call_each(models, "label_as_json", batch, languages))
    return results


async def _call_each(
    models: Handles, method: str, posts: list[Post], languages: list[str]
) -> dict[Task, Any]:
    texts = [post.text for post in posts]
    calls = (getattr(handle, method).remote(texts, languages) for handle in models.values())
    return dict(zip(models, await asyncio.gather(*calls), strict=True))
