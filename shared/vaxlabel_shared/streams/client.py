"""The users' side of the streams: send posts, and read what became of them."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import orjson
from redis import ResponseError

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post, ResultData
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.connection import block_ms
from vaxlabel_shared.streams.entries import Fields, id_parts, read_rejection
from vaxlabel_shared.streams.keys import GROUP, Keys
from vaxlabel_shared.streams.scripts import Scripts
from vaxlabel_shared.streams.sending import (
    MAX_BACKLOG_POSTS,
    RecordChangedError,
    Sender,
    Sent,
    as_batches,
    patiently,
)

Page = list[tuple[bytes, Fields]]

_PAGE_ENTRIES = 64
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.003, 0.1


class Outcome(NamedTuple):
    """What became of one entry of the input."""

    position: bytes
    """In the labels stream, for following on from here."""
    source: bytes
    results: list[ResultData]
    rejections: list[dict[str, Any]]


@dataclass(frozen=True)
class Streams:
    redis: Any = field(repr=False)
    keys: Keys

    @cached_property
    def _scripts(self) -> Scripts:
        return Scripts(self.redis, self.keys)

    def push(self, posts: Iterable[Post], max_backlog: int = MAX_BACKLOG_POSTS) -> Iterator[Sent]:
        """Send posts in batches, each exactly once, waiting while the backlog is high."""
        sender = Sender(self.redis, self.keys, max_backlog)
        try:
            yield from sender.send(as_batches(posts))
        except RecordChangedError:  # unlike the command, this cannot resume
            raise VaxlabelError("Redis has lost its last writes, among them posts of this push") from None
        sender.finish()

    def backlog(self, with_size: bool = True) -> Backlog:
        return Backlog(*self._scripts.run("backlog", int(with_size)))

    def is_settled(self, entry_id: bytes) -> bool:
        """Whether the entry has its outcome, or is lost and will never have one."""
        backlog = self.backlog(with_size=False)
        if not backlog.includes_up_to(entry_id):
            return True
        waiting = backlog.next_id and id_parts(backlog.next_id) <= id_parts(entry_id)
        with suppress(ResponseError):  # the group has just been deleted
            return not waiting and not self.redis.xpending_range(
                self.keys.tweets, GROUP, entry_id, entry_id, 1
            )
        return False

    def wait_for_outcome(self, entry_id: bytes, timeout_s: float | None = None) -> None:
        start = time.monotonic()
        while not patiently(lambda: self.is_settled(entry_id), timeout_s):
            waited_s = time.monotonic() - start
            _check_in_time(entry_id, waited_s, timeout_s)
            time.sleep(min(_SHORTEST_POLL_S + waited_s / 10, _LONGEST_POLL_S))

    def follow(self, after: bytes | None = None, timeout_s: float | None = None) -> Iterator[Outcome]:
        """Everyone's results as they come, from this call on or `after` a position, until a silence."""
        if after is None:
            after = next((newest for newest, _ in self.redis.xrevrange(self.keys.labels, count=1)), b"0")
        return self._follow(after, timeout_s)

    def _follow(self, position: bytes, timeout_s: float | None) -> Iterator[Outcome]:
        last_heard = time.monotonic()
        while True:
            page = self._page_after(self.keys.labels, position, block=True, at_most_s=timeout_s)
            for position, fields in page:
                yield Outcome(position, fields[b"source"], orjson.loads(fields[b"results"]), [])
                last_heard = time.monotonic()
            if not page and timeout_s is not None and time.monotonic() - last_heard >= timeout_s:
                return

    def outcomes(self, sent: Iterable[Sent], timeout_s: float | None = None) -> Iterator[Outcome]:
        """Of these entries alone, as they finish. TimeoutError if none does for `timeout_s`."""
        open_entries = {each.entry_id: each for each in sent}
        start = b"%d-0" % (min((each.at_ms for each in open_entries.values()), default=1) - 1)
        labels_position = rejected_position = start
        rejections: defaultdict[bytes, list[dict[str, Any]]] = defaultdict(list)
        last_heard, settled = time.monotonic(), False
        while open_entries:
            oldest = next(iter(open_entries))
            page = self._page_after(self.keys.labels, labels_position, not settled, timeout_s)
            # An entry's outcomes are written at once, so this finds all rejections of the page's entries.
            while refused := self._page_after(self.keys.rejected, rejected_position):
                rejected_position = refused[-1][0]
                for _, fields in refused:
                    if fields[b"source"] in open_entries:
                        rejections[fields[b"source"]].append(read_rejection(fields))
            labels_position = page[-1][0] if page else labels_position
            found = {fields[b"source"]: (position, fields[b"results"]) for position, fields in page}
            for source, own in rejections.items():
                if len(own) == open_entries[source].posts:
                    found[source] = (labels_position, b"[]")
            for source, (position, results) in found.items():
                if open_entries.pop(source, None):
                    yield Outcome(position, source, orjson.loads(results), rejections.pop(source, []))
                    last_heard = time.monotonic()
            if oldest not in open_entries:
                settled = False
            elif settled and len(page) < _PAGE_ENTRIES:
                raise VaxlabelError(
                    f"the outcome of entry {oldest.decode()} is not in Redis: the entry was lost (see "
                    "`vaxlabel status`), or its results have moved to the archive (see `vaxlabel export`)"
                )
            elif len(page) < _PAGE_ENTRIES and not (
                settled := patiently(partial(self.is_settled, oldest), timeout_s)
            ):
                _check_in_time(oldest, time.monotonic() - last_heard, timeout_s)

    def _page_after(
        self, key: str, position: bytes, block: bool = False, at_most_s: float | None = None
    ) -> Page:
        wait_ms = block_ms(self.redis)
        if at_most_s is not None:
            wait_ms = max(1, int(min(wait_ms, at_most_s * 1000)))
        reply = patiently(
            lambda: self.redis.xread({key: position}, _PAGE_ENTRIES, wait_ms if block else None), at_most_s
        )
        return next(iter(reply.values()), [])


def _check_in_time(entry_id: bytes, waited_s: float, timeout_s: float | None) -> None:
    if timeout_s is not None and waited_s > timeout_s:
        raise TimeoutError(f"entry {entry_id.decode()} is not labelled yet; see `vaxlabel status`")
