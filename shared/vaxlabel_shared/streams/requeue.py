"""Puts rejections back in the input, each once, from Redis and from the archive."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from vaxlabel_shared.archive.pages import order
from vaxlabel_shared.archive.registry import trimmed
from vaxlabel_shared.archive.rejections import SUBFOLDER
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.entries import fields_to_resend, read_rejection
from vaxlabel_shared.streams.scripts import Scripts
from vaxlabel_shared.streams.sending import patiently

_PAGE_ENTRIES = 8  # each may be a whole batch


def requeue(streams: Streams, reason: str = "", archives: Sequence[Path] = ()) -> int:
    """Those whose reason contains `reason`. Returns how many."""
    run = partial(Scripts(streams.redis, streams.keys).run, "requeue", own_key=streams.keys.requeued)
    moved = 0
    for entry_id, archived, rejection in _rejections(streams, archives):
        resent = [part for pair in fields_to_resend(rejection).items() for part in pair]
        if resent and reason.lower() in rejection["reason"].lower():
            moved += patiently(partial(run, entry_id, int(archived), *resent))
    return moved


def count_rejections(streams: Streams) -> int:
    redis, keys = streams.redis, streams.keys
    archived = trimmed(streams, "trimmed_rejected") - redis.zcount(keys.requeued, "inf", "inf")
    return int(redis.xlen(keys.rejected) + max(0, archived))


def _rejections(streams: Streams, archives: Sequence[Path]) -> Iterator[tuple[str, bool, dict[str, Any]]]:
    """Only those from before this call, since a post that is still invalid comes round again."""
    redis, key = streams.redis, streams.keys.rejected
    seconds, microseconds = redis.time()
    start, end_ms = "-", seconds * 1000 + microseconds // 1000
    while page := patiently(partial(redis.xrange, key, start, end_ms, _PAGE_ENTRIES)):
        start = f"({page[-1][0].decode()}"
        yield from ((entry_id.decode(), False, read_rejection(fields)) for entry_id, fields in page)
    # Last, so that none can move there unseen.
    for file in sorted(file for folder in archives for file in (folder / SUBFOLDER).glob("[0-9]*.jsonl")):
        rows = map(orjson.loads, file.read_bytes().splitlines())
        yield from ((row["entry"], True, row) for row in rows if order(row["entry"])[0] <= end_ms)
