"""The consumer's side of the streams: take entries, keep hold of them, and commit their outcomes.

An entry stays pending in the group until `commit` writes its outcome. One that nobody has touched
for a while, because its consumer died, is taken over by `reclaim`.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import orjson
from redis import ReadOnlyError, RedisError

from vaxlabel_shared.records import MAX_BATCH_BYTES
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.connection import block_ms
from vaxlabel_shared.streams.entries import Entry, Fields, id_parts
from vaxlabel_shared.streams.keys import GROUP, Keys
from vaxlabel_shared.streams.scripts import Scripts

# One for each post, in any form that orjson encodes.
Results = Sequence[object]

_BYTES_PER_POST = 2000  # larger posts make for fewer in a batch
_ENTRY_BYTES = MAX_BATCH_BYTES + len("batch")
_DAY_MS = 86_400_000
_TURN_POLL_S = 0.1


class Delivery(NamedTuple):
    id: bytes
    fields: Fields
    earlier_deliveries: int
    posts: int
    """Estimated."""


class Committed(NamedTuple):
    labelled: int
    rejected: int
    latency_s: float
    """Of the oldest entry."""


class Inbox:
    def __init__(self, redis: Any, keys: Keys, consumer_name: str, trim: bool = True):
        self._redis, self._keys, self._name, self._trim = redis, keys, consumer_name.encode(), trim
        self._scripts = Scripts(redis, keys)
        self._delivered = b"0-0"
        self._own_turns = asyncio.Lock()
        self._has_turn = False

    async def read(self, posts: int) -> list[Delivery]:
        """New entries with about this many posts. With none, it waits a moment and returns nothing."""
        if not (batch := await self._take(posts)):
            # A script cannot block, and a blocking group read would take entries unmeasured and uncounted.
            await self._redis.xread({self._keys.tweets: self._delivered}, 1, block_ms(self._redis))
        return batch

    async def reclaim(self, posts: int, idle_ms: int) -> list[Delivery]:
        """Abandoned entries with about this many posts."""
        return await self._take(posts, idle_ms)

    async def _take(self, posts: int, *idle_ms: int) -> list[Delivery]:
        self._delivered, batch = await self._scripts.run(
            "take", self._name, posts, posts * _BYTES_PER_POST, _ENTRY_BYTES, *idle_ms
        )
        return [Delivery(entry_id, _as_fields(flat), *counts) for entry_id, flat, *counts in batch]

    async def hold(self, entry_ids: Collection[bytes], for_ms: int) -> None:
        """Tell other consumers that these entries are still being worked on, and any turn still in use."""
        if self._has_turn:
            await self._redis.pexpire(self._keys.turn, for_ms)
        await self._set_idle(entry_ids, 0)

    async def release(self, entry_ids: Collection[bytes]) -> None:
        """Let another consumer reclaim these at once."""
        await self._set_idle(entry_ids, _DAY_MS)

    async def _set_idle(self, entry_ids: Collection[bytes], idle_ms: int) -> None:
        if ids := list(entry_ids):
            await self._redis.xclaim(self._keys.tweets, GROUP, self._name, 0, ids, idle=idle_ms, justid=True)

    async def commit(self, entries: Sequence[Entry], results: Results) -> Committed:
        """`entries` are in stream order, and `results` has an item for each post. Safe to repeat."""
        arguments: list[bytes | str] = [entries[0].id, entries[-1].id]
        end = 0
        for entry in entries:
            start, end = end, end + len(entry.posts)
            own = orjson.dumps(results[start:end])
            arguments += (entry.id, b"%d" % (end - start), own, b"%d" % len(entry.rejections))
            for place, reason, original, form in entry.rejections:
                arguments += ("" if place is None else str(place), reason, original, form)
        labelled, rejected, now_ms = await self._scripts.run("commit", *arguments)
        return Committed(labelled, rejected, max(0, now_ms - id_parts(entries[0].id)[0]) / 1000)

    async def tidy(self, silent_ms: int) -> int:
        """Returns how many entries were lost since any consumer last asked."""
        try:
            return int(await self._scripts.run("tidy", int(self._trim), silent_ms))
        except ReadOnlyError:  # after a failover, only a new connection finds the new primary
            await self._redis.connection_pool.disconnect()
            raise

    async def backlog(self) -> Backlog:
        return Backlog(*await self._scripts.run("backlog", 1))

    async def report(self, health: bytes, life_s: int) -> None:
        """For `vaxlabel status`."""
        await self._scripts.despite_oom("SET", self._keys.replicas, health, "EX", life_s)

    @asynccontextmanager
    async def turn(self, for_ms: int) -> AsyncIterator[None]:
        """Only one task among all consumers has the turn. `hold` extends it; it lapses if this one dies."""
        claim = ("SET", self._keys.turn, self._name, "NX", "GET", "PX", for_ms)
        async with self._own_turns:
            while await self._scripts.despite_oom(*claim) not in (None, self._name):  # noqa: ASYNC110
                await asyncio.sleep(_TURN_POLL_S)
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = False
                with suppress(RedisError):
                    if await self._redis.get(self._keys.turn) == self._name:
                        await self._redis.delete(self._keys.turn)

    async def tries(self, entry_id: bytes, place: int) -> int:
        return int(await self._redis.get(self._keys.tries(entry_id, place)) or 0)

    async def set_tries(self, entry_id: bytes, place: int, tries: int) -> None:
        key = self._keys.tries(entry_id, place)
        await (
            self._scripts.despite_oom("SET", key, tries, "PX", _DAY_MS) if tries else self._redis.delete(key)
        )


def _as_fields(flat: list[bytes]) -> Fields:
    items = iter(flat)
    return dict(zip(items, items))  # noqa: B905 (the keyword would cost as much as the rest)
