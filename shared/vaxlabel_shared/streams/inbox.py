"""The consumer's side of the streams: take entries, keep hold of them, and commit their outcomes.

An entry stays pending in the group until `commit` writes its outcome. One that nobody has touched
for a while, because its consumer died, is taken over by `reclaim`.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import orjson
from redis import ResponseError

from vaxlabel_shared.records import ResultData
from vaxlabel_shared.streams.connection import BLOCK_MS
from vaxlabel_shared.streams.entries import Entry
from vaxlabel_shared.streams.keys import GROUP, Keys

RawEntry = tuple[bytes, dict[bytes, bytes]]

_COMMIT = Path(__file__).with_name("commit.lua").read_text()
_START = b"0-0"


class Inbox:
    def __init__(self, redis: Any, keys: Keys, consumer_name: str):
        self._redis, self._keys, self._name = redis, keys, consumer_name
        self._commit = redis.register_script(_COMMIT)
        self._reclaim_cursor = _START

    async def join_group(self) -> None:
        try:
            # From 0, so that posts sent before the service started are labelled too.
            await self._redis.xgroup_create(self._keys.tweets, GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    async def read(self, count: int) -> list[RawEntry]:
        reply = await self._redis.xreadgroup(GROUP, self._name, {self._keys.tweets: ">"}, count, BLOCK_MS)
        return [entry for entries in (reply or {}).values() for entry in entries]

    async def reclaim(self, idle_ms: int, count: int) -> tuple[list[RawEntry], bool]:
        """Abandoned entries, and whether there may be more."""
        self._reclaim_cursor, entries, _ = await self._redis.xautoclaim(
            self._keys.tweets, GROUP, self._name, idle_ms, self._reclaim_cursor, count
        )
        return entries, self._reclaim_cursor != _START

    async def hold(self, entry_ids: Collection[bytes]) -> None:
        """Tell other consumers that these entries are still being worked on."""
        if entry_ids:
            await self._redis.xclaim(self._keys.tweets, GROUP, self._name, 0, list(entry_ids), justid=True)

    async def commit(self, entries: Sequence[Entry], results: Sequence[ResultData]) -> int:
        """`results` has one item for each post of `entries`, in order. Safe to repeat."""
        arguments: list[bytes | str | int] = [GROUP]
        start = 0
        for entry in entries:
            own = results[start : start + len(entry.posts)]
            start += len(entry.posts)
            arguments += [entry.id, len(own), orjson.dumps(own), len(entry.rejections)]
            for place, reason, original in entry.rejections:
                arguments += [
                    "" if place is None else place,
                    reason.encode(errors="backslashreplace"),
                    original,
                ]
        keys = self._keys
        return int(await self._commit([keys.tweets, keys.labels, keys.rejected, keys.progress], arguments))
