"""Labelling through the model deployments: one handle call for each batch and model."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from vaxlabel_shared.labels import Task
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_workers.labelling.join import join, languages_of
from vaxlabel_workers.labelling.pipeline import post_batches

Handles = Mapping[Task, Any]


async def label_remotely(models: Handles, posts: Sequence[Post]) -> list[ResultData]:
    results: list[ResultData] = []
    for batch in post_batches(posts):
        texts, languages = [post.text for post in batch], languages_of(batch)
        parts = await asyncio.gather(*(handle.label.remote(texts, languages) for handle in models.values()))
        results += join(batch, languages, dict(zip(models, parts, strict=True)))
    return results
