"""The users' side of the streams: send posts, and read what became of them."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from vaxlabel_shared.batching import batched
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_shared.streams.entries import BATCH_FIELD
from vaxlabel_shared.streams.keys import GROUP, Keys

_ENTRY_POSTS = 256
_ENTRY_BYTES = 1_000_000
_PAGE_ENTRIES = 64
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.003, 0.1


def id_parts(entry_id: bytes) -> tuple[int, int]:
    """The entry's time in milliseconds, and its place within that millisecond."""
    milliseconds, _, sequence = entry_id.partition(b"-")
    return int(milliseconds), int(sequence)


@dataclass(frozen=True)
class Streams:
    redis: Any
    keys: Keys

    def push(self, posts: Iterable[Post]) -> Iterator[tuple[bytes, int]]:
        """Send posts in batches, yielding each entry's id and its number of posts."""
        encoded = (orjson.dumps({name: value for name, value in post if value}) for post in posts)
        for batch in batched(encoded, _ENTRY_POSTS, _ENTRY_BYTES, len):
            yield self.redis.xadd(self.keys.tweets, {BATCH_FIELD: b"[%b]" % b",".join(batch)}), len(batch)

    def group(self) -> dict[str, Any] | None:
        groups = self.redis.xinfo_groups(self.keys.tweets) if self.redis.exists(self.keys.tweets) else []
        return next((group for group in groups if group["name"] == GROUP.encode()), None)

    def wait_for_outcome(self, entry_id: bytes, timeout_s: float | None = None) -> None:
        start = time.monotonic()
        while True:
            group = self.group()
            delivered = group and id_parts(group["last-delivered-id"]) >= id_parts(entry_id)
            if delivered and not self.redis.xpending_range(self.keys.tweets, GROUP, entry_id, entry_id, 1):
                return
            waited_s = time.monotonic() - start
            if timeout_s is not None and waited_s > timeout_s:
                raise TimeoutError(f"entry {entry_id.decode()} is not labelled yet; see `vaxlabel status`")
            time.sleep(min(_SHORTEST_POLL_S + waited_s / 10, _LONGEST_POLL_S))

    def results(self) -> Iterator[list[ResultData]]:
        for page in self._pages(self.keys.labels):
            yield [result for fields in page for result in orjson.loads(fields[b"results"])]

    def rejections(self) -> Iterator[list[dict[str, Any]]]:
        for page in self._pages(self.keys.rejected):
            rows = [{name.decode(): value.decode() for name, value in fields.items()} for fields in page]
            yield [row | {"index": int(row["index"]) if row["index"] else None} for row in rows]

    def _pages(self, key: str) -> Iterator[list[dict[bytes, bytes]]]:
        """What the stream holds now; a busy stream would otherwise never end."""
        start = b"-"
        for newest, _ in self.redis.xrevrange(key, count=1):
            while page := self.redis.xrange(key, start, newest, _PAGE_ENTRIES):
                yield [fields for _, fields in page]
                start = b"(" + page[-1][0]
