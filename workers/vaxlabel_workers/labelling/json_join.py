"""`join` for results that go straight to Redis: each model's replica encodes its own part.

That spares the Consumer unpickling and encoding some 30 scores for every post.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import orjson

from vaxlabel_shared.labels import TASKS, Task
from vaxlabel_shared.records import Post
from vaxlabel_workers.labelling.labeller import Part

# In a result's order.
_EMPTY_FIELDS: dict[Task, dict[str, None]] = {
    "concern": dict.fromkeys(("stance", "stance_scores", "concerns", "concern_scores")),
    "emotion": {"emotions": None},
}


class JsonParts(NamedTuple):
    """An item in each list for each post."""

    models: list[str | None]
    members: list[bytes]
    """Of a JSON object, without its braces."""


def encode_parts(task: Task, parts: Sequence[Part | None]) -> JsonParts:
    empty = _EMPTY_FIELDS[task]
    return JsonParts(
        [part.model if part else None for part in parts],
        [orjson.dumps(empty | part.fields if part else empty)[1:-1] for part in parts],
    )


def join_as_json(
    posts: Sequence[Post], languages: Sequence[str], parts: Mapping[Task, JsonParts]
) -> list[orjson.Fragment]:
    concern, emotion = (parts.get(task) or encode_parts(task, [None] * len(posts)) for task in TASKS)
    own = [
        orjson.dumps(vars(post) | {"lang": language})[:-1]
        for post, language in zip(posts, languages, strict=True)
    ]
    pieces = zip(
        own, concern.members, emotion.members, map(_models, concern.models, emotion.models), strict=True
    )
    return [orjson.Fragment(b",".join(each)) for each in pieces]


@lru_cache(maxsize=64)
def _models(*names: str | None) -> bytes:
    return orjson.dumps({"models": dict(zip(TASKS, names, strict=True))})[1:]
