"""The Consumer's loop: entries in, several batches with the models at once, outcomes committed.

Nothing here gives up on an entry. A batch that fails is left pending, and is reclaimed later.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence

from redis import RedisError

from vaxlabel_shared.batching import batched
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_shared.streams.entries import Entry, parse_entry
from vaxlabel_shared.streams.inbox import Inbox, RawEntry

Label = Callable[[Sequence[Post]], Awaitable[list[ResultData]]]

_BATCH_POSTS = 256
_RETRY_S = 1.0

_log = logging.getLogger("ray.serve")


def _size(entry: Entry) -> int:
    return max(1, len(entry.posts) + len(entry.rejections))


class Pump:
    def __init__(self, inbox: Inbox, label: Label, batches_in_flight: int, reclaim_after_s: float):
        self._inbox, self._label = inbox, label
        self._window, self._reclaim_after_s = batches_in_flight, reclaim_after_s
        self._batches: set[asyncio.Task[None]] = set()
        self._waiting: deque[RawEntry] = deque()
        self._held: set[bytes] = set()
        self._read_count = 1
        self._next_reclaim = 0.0
        self._stopping = False

    def stop(self) -> None:
        """`run` takes no more entries, and returns once the batches that it has started are committed."""
        self._stopping = True

    async def run(self) -> None:
        holding = asyncio.create_task(self._keep_holding())
        try:
            while not self._stopping:
                try:
                    await self._inbox.join_group()
                    while not self._stopping:
                        await self._start_batch()
                except RedisError as error:
                    _log.warning("Cannot read from Redis, trying again: %s", error)
                    await asyncio.sleep(_RETRY_S)
            await asyncio.gather(*self._batches)
        finally:
            holding.cancel()

    async def _start_batch(self) -> None:
        if len(self._batches) >= self._window:
            await asyncio.wait(self._batches, return_when=asyncio.FIRST_COMPLETED)
            return
        if not self._waiting:
            self._waiting.extend(raw for raw in await self._take() if raw[0] not in self._held)
            self._held.update(entry_id for entry_id, _ in self._waiting)
        if batch := next(batched(self._parse_waiting(), _BATCH_POSTS, _BATCH_POSTS, _size), None):
            # An entry may hold one post or thousands: ask for about a batch's worth, and grow with care.
            fitting = _BATCH_POSTS * len(batch) // sum(map(_size, batch))
            self._read_count = max(1, min(fitting, 4 * len(batch)))
            task = asyncio.create_task(self._process(batch))
            self._batches.add(task)
            task.add_done_callback(self._batches.discard)

    def _parse_waiting(self) -> Iterator[Entry]:
        while self._waiting:
            yield parse_entry(*self._waiting.popleft())

    async def _take(self) -> list[RawEntry]:
        if time.monotonic() < self._next_reclaim:
            return await self._inbox.read(self._read_count)
        entries, more = await self._inbox.reclaim(int(self._reclaim_after_s * 1000), self._read_count)
        if not more:
            self._next_reclaim = time.monotonic() + self._reclaim_after_s / 3
        return entries

    async def _process(self, batch: list[Entry]) -> None:
        try:
            results = await self._label([post for entry in batch for post in entry.posts])
            await self._inbox.commit(batch, results)
        except Exception:
            _log.exception("A batch failed. Its entries stay pending and will be tried again.")
            await asyncio.sleep(_RETRY_S)
        finally:
            self._held.difference_update(entry.id for entry in batch)

    async def _keep_holding(self) -> None:
        while True:
            await asyncio.sleep(self._reclaim_after_s / 3)
            try:
                await self._inbox.hold(self._held)
            except RedisError as error:
                _log.warning("Cannot renew the hold on entries: %s", error)
