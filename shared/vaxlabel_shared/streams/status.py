"""How the service is doing, read from Redis alone."""

from dataclasses import dataclass
from typing import Any

import orjson

from vaxlabel_shared.streams.client import Streams, id_parts
from vaxlabel_shared.streams.keys import Keys

RATE_WINDOW_S = 10
_MOST_ENTRIES_COUNTED = 1000


@dataclass(frozen=True)
class Status:
    waiting_entries: int
    entries_in_progress: int
    labelled_posts: int
    rejected: int
    posts_per_second: float
    replicas: dict[str, int]
    """Running replicas by deployment; empty when no Consumer has reported lately."""


def read_status(streams: Streams) -> Status:
    redis, keys, group = streams.redis, streams.keys, streams.group()
    newest = redis.xrevrange(keys.progress, count=1)
    return Status(
        waiting_entries=_waiting_entries(redis, keys, group),
        entries_in_progress=group["pending"] if group else 0,
        labelled_posts=int(newest[0][1][b"total"]) if newest else 0,
        rejected=redis.xlen(keys.rejected),
        posts_per_second=_rate(redis, keys),
        replicas=orjson.loads(redis.get(keys.replicas) or b"{}"),
    )


def _waiting_entries(redis: Any, keys: Keys, group: dict[str, Any] | None) -> int:
    if group is None:
        return int(redis.xlen(keys.tweets))
    if group["lag"] is not None:
        return int(group["lag"])
    # Redis loses track of the lag once someone deletes an unread entry.
    return len(redis.xrange(keys.tweets, b"(" + group["last-delivered-id"], count=_MOST_ENTRIES_COUNTED))


def _rate(redis: Any, keys: Keys) -> float:
    seconds, microseconds = redis.time()
    now_ms = seconds * 1000 + microseconds // 1000
    since_ms = now_ms - RATE_WINDOW_S * 1000
    recent = redis.xrange(keys.progress, since_ms)
    if not recent:
        return 0.0
    # A busy service trims this stream to less than the window.
    first_id, first = recent[0]
    if len(recent) == redis.xlen(keys.progress) and first[b"total"] != first[b"added"]:
        since_ms = id_parts(first_id)[0]
    posts = sum(int(fields[b"added"]) for _, fields in recent)
    return round(posts * 1000 / max(1, now_ms - since_ms), 1)
