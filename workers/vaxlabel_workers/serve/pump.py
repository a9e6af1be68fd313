"""The Consumer's loop: entries in, several batches with the models at once, outcomes committed.

Nothing here gives up on an entry. A commit is repeated until Redis takes it, and a batch that the
models fail on goes to isolation.py.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from redis import RedisError

from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.entries import Entry, parse_entry
from vaxlabel_shared.streams.inbox import Delivery, Inbox, Results
from vaxlabel_workers.serve.isolation import Isolation, Label, label_in_time
from vaxlabel_workers.serve.remote_pipeline import LARGE_BATCH_POSTS

# A call to a model costs the same few milliseconds at any size, which counts only when models are fast.
_BATCH_POSTS = 256
_QUICK_POSTS_PER_S = 500
_FEW_POSTS, _GATHER_S = 64, 0.1
_TIDY_EVERY_S = 1.0
_BEATS_IN_A_SPELL = 5
# An entry that was abandoned this often may be what kills its Consumers.
_SUSPECT_DELIVERIES = 3

_log = logging.getLogger("ray.serve")


class Progress(NamedTuple):
    """What has happened since the last report."""

    labelled: int = 0
    rejected: int = 0
    redelivered: int = 0
    """Entries, as is `lost`."""
    lost: int = 0
    latency_s: float | None = None
    """From the arrival of a batch's oldest entry to its commit."""


class Pump:
    def __init__(
        self,
        inbox: Inbox,
        label: Label,
        window: int,
        reclaim_after_s: float,
        observe: Callable[[Progress], None] = lambda _: None,
    ):
        """`window` is how many batches may be in flight. It may be changed at any time."""
        self.window = window
        self._inbox, self._label, self._observe = inbox, label, observe
        self._reclaim_ms = int(reclaim_after_s * 1000)
        self._beat_s = min(_TIDY_EVERY_S, reclaim_after_s / 3)
        self._isolation = Isolation(inbox, label, self._make_way, self._reclaim_ms, self._beat_s)
        self._batches: set[asyncio.Task[None]] = set()
        self._troubled: set[asyncio.Task[Any]] = set()
        self._held: set[bytes] = set()
        self._batch_posts = _BATCH_POSTS
        self._next_reclaim = self._spell_ends = self._next_spell = 0.0
        self._stopping = False

    def stop(self) -> None:
        """`run` takes no more entries, and returns once the batches that it has started are committed.

        Those in trouble with the models or Redis are left for another Consumer.
        """
        self._stopping = True
        for task in self._troubled:
            task.cancel()

    async def run(self) -> None:
        tending = asyncio.create_task(self._tend())
        try:
            while not self._stopping:
                try:
                    await self._start_batch()
                except RedisError as error:
                    _log.warning("Cannot read from Redis, trying again: %s", error)
                    await asyncio.sleep(self._beat_s)
            while self._batches:
                await asyncio.wait(self._batches, timeout=_TIDY_EVERY_S)
                self.stop()  # on Python 3.11, a Redis write that has just finished swallows a cancellation
        finally:
            for task in (tending, *self._batches):
                task.cancel()

    async def _start_batch(self) -> None:
        if self._batches and not self._has_room():
            await asyncio.wait(self._batches, timeout=self._beat_s, return_when=asyncio.FIRST_COMPLETED)
        elif batch := [delivery for delivery in await self._take() if delivery.id not in self._held]:
            self._held.update(delivery.id for delivery in batch)
            task = asyncio.create_task(self._process(batch))
            self._batches.add(task)
            task.add_done_callback(self._batches.discard)
            if sum(delivery.posts for delivery in batch) < _FEW_POSTS:
                # Caught up. Tiny batches would fill the window, and look like a backlog to the autoscaler.
                await asyncio.wait([task], timeout=_GATHER_S)
        else:
            self._spell_ends = 0

    def _has_room(self) -> bool:
        if self._troubled and time.monotonic() >= self._spell_ends:
            return False
        return len(self._batches - self._troubled) < self.window and len(self._troubled) < 2 * self.window

    async def _make_way(self) -> None:
        """Comes before each try at a failed batch.

        New batches would die with a post that kills replicas, yet must not wait out the whole search for
        it. So the two have the models in alternate spells.
        """
        if time.monotonic() < self._next_spell:
            return
        spell_s = _BEATS_IN_A_SPELL * self._beat_s
        self._spell_ends = time.monotonic() + spell_s
        with suppress(TimeoutError):  # a call that hangs must not hold up the search as well
            async with asyncio.timeout(spell_s + self._reclaim_ms / 1000):
                while self._has_room() or self._batches - self._troubled:  # noqa: ASYNC110
                    await asyncio.sleep(self._beat_s / 20)
        self._spell_ends, self._next_spell = 0, time.monotonic() + spell_s

    async def _take(self) -> list[Delivery]:
        if time.monotonic() >= self._next_reclaim:
            if batch := await self._inbox.reclaim(_BATCH_POSTS, self._reclaim_ms):
                self._observe(Progress(redelivered=sum(delivery.id not in self._held for delivery in batch)))
                return batch
            self._next_reclaim = time.monotonic() + self._beat_s
        return await self._inbox.read(self._batch_posts)

    async def _process(self, batch: list[Delivery]) -> None:
        ids = [delivery.id for delivery in batch]
        try:
            entries = [parse_entry(delivery.id, delivery.fields) for delivery in batch]
            suspect = any(delivery.earlier_deliveries >= _SUSPECT_DELIVERIES for delivery in batch)
            await self._commit(entries, await self._results(entries, suspect))
        except asyncio.CancelledError:
            self._held.difference_update(ids)
            with suppress(RedisError):
                await self._inbox.release(ids)
            raise
        except Exception:
            _log.exception("A batch failed. Its entries stay pending and will be tried again.")
        finally:
            self._held.difference_update(ids)
            self._troubled.discard(asyncio.current_task())

    async def _results(self, entries: list[Entry], suspect: bool) -> Results:
        if not suspect:
            try:
                return await self._label_whole([post for entry in entries for post in entry.posts])
            except Exception:
                _log.exception("The models failed on a batch. It will be tried again in pieces.")
        self._mark_troubled()
        return await self._isolation.label(entries, singly=suspect)

    async def _label_whole(self, posts: list[Post]) -> Results:
        start = time.monotonic()
        results = await label_in_time(self._label, posts) if posts else []
        quick = len(posts) >= max(_BATCH_POSTS, _QUICK_POSTS_PER_S * (time.monotonic() - start))
        self._batch_posts = LARGE_BATCH_POSTS if quick else _BATCH_POSTS
        return results

    async def _commit(self, entries: list[Entry], results: Results) -> None:
        while True:
            try:
                labelled, rejected, latency_s = await self._inbox.commit(entries, results)
                break
            except RedisError as error:
                _log.warning("Cannot write results to Redis, trying again: %s", error)
                self._mark_troubled()
                await asyncio.sleep(self._beat_s)
        if labelled or rejected:
            self._observe(Progress(labelled, rejected, latency_s=latency_s))

    def _mark_troubled(self) -> None:
        if self._stopping:
            raise asyncio.CancelledError
        if task := asyncio.current_task():
            self._troubled.add(task)

    async def _tend(self) -> None:
        while True:
            try:
                # First, since it restores a deleted group, without which nothing can be held.
                if lost := await self._inbox.tidy(2 * self._reclaim_ms):
                    _log.error(
                        "Something else removed %d entries from the input before their labelling.", lost
                    )
                    self._observe(Progress(lost=lost))
                await self._inbox.hold(self._held, self._reclaim_ms)
            except Exception as error:  # nothing would notice if this task ended
                _log.warning("Cannot renew the hold on entries, or trim the input: %s", error)
            await asyncio.sleep(self._beat_s)
