"""Appends posts exactly once, and no faster than the service can take them.

Each entry is written together with a mark: how many posts its push has sent, and a hash of them all.
So a write whose reply was lost can be repeated, and a later push can tell what an earlier one sent.
"""

import hashlib
import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple, TypeVar

import orjson
import redis

from vaxlabel_shared.batching import batched
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.scripts import Scripts

Reply = TypeVar("Reply")
Batch = list[bytes]

MAX_BACKLOG_POSTS = 100_000
REMEMBER_DAYS = 7

_BYTES_PER_POST = 1000  # a larger post counts as several towards the backlog
_POSTS_BETWEEN_LOOKS = 5000  # other producers add to the backlog too
_ENTRY_POSTS = 256
_ENTRY_BYTES = 500_000
_REMEMBER_S = REMEMBER_DAYS * 86_400
_FINISHED = b"finished:"
_PAUSE_S = 0.1
_PATIENCE_S = 120
_BACKLOG_HIGH = "The backlog is about %s posts. Waiting for the service to catch up; see `vaxlabel status`."


_log = logging.getLogger(__name__)


class RecordChangedError(VaxlabelError):
    def __init__(self) -> None:
        super().__init__(
            "Redis's record of this push has changed: the same posts are being pushed elsewhere, or Redis "
            "has restarted and lost its last writes. Run `vaxlabel push` again to send what is missing."
        )


class Sent(NamedTuple):
    entry_id: bytes
    posts: int
    at_ms: int
    """By Redis's clock."""


def patiently(request: Callable[[], Reply], timeout_s: float | None = None) -> Reply:
    """Repeats a request while Redis is full, and for up to two minutes while it is out of reach."""
    patience_s = _PATIENCE_S if timeout_s is None else min(timeout_s, _PATIENCE_S)
    deadline, told = time.monotonic() + patience_s, False
    while True:
        try:
            return request()
        except redis.OutOfMemoryError:
            deadline, why = time.monotonic() + patience_s, "it is full. See `vaxlabel status`."
        except (redis.ConnectionError, redis.TimeoutError) as error:
            if time.monotonic() > deadline or isinstance(error, redis.AuthenticationError):
                raise
            why = str(error)
        if not told:
            told = True
            _log.warning("Waiting for Redis: %s", why)
        time.sleep(_PAUSE_S)


def as_batches(posts: Iterable[Post]) -> Iterator[Batch]:
    fields = ({name: value for name, value in vars(post).items() if value} for post in posts)
    return _batched(map(orjson.dumps, fields))


def _batched(posts: Iterable[bytes]) -> Iterator[Batch]:
    return batched(posts, _ENTRY_POSTS, _ENTRY_BYTES, len)


class Sender:
    """One push. With `max_backlog` 0 it never waits for the service."""

    def __init__(self, client: Any, keys: Keys, max_backlog: int = MAX_BACKLOG_POSTS):
        self._redis, self._keys, self._max_backlog = client, keys, max_backlog
        self._scripts = Scripts(client, keys)
        self._name = uuid.uuid4().hex.encode()
        self._key = keys.pushes(self._name.decode())
        self._hash, self._last_mark = hashlib.sha256(), b""
        self._finished_as = _FINISHED
        self._room = 0
        self._told_of_backlog = False
        self.skipped = self.sent = 0
        self.last_entry_id: bytes | None = None

    def send(self, batches: Iterable[Batch]) -> Iterator[Sent]:
        for batch in batches:
            body = b"[%b]" % b",".join(batch)
            self._wait_for_room(max(len(batch), len(body) // _BYTES_PER_POST))
            self._hash.update(b"".join(batch))
            mark = _mark(self.skipped + self.sent + len(batch), self._hash)
            arguments = (self._name, self._last_mark, mark, body, _REMEMBER_S)
            if not (reply := patiently(partial(self._scripts.run, "push", *arguments, own_key=self._key))):
                raise RecordChangedError
            self._last_mark, self.last_entry_id = mark, reply[0]
            self.sent += len(batch)
            yield Sent(reply[0], len(batch), int(reply[1]))

    def unsent(self, batches: Iterator[Batch], source: str, again: bool) -> Iterator[Batch]:
        """Leaves out the start of `batches` if it is all that an earlier push sent.

        A push that finished counts only if it had the same `source`, and not with `again`.
        """
        if not (first := next(batches, None)):
            return
        batches = chain([first], batches)
        self._key = self._keys.pushes(_digest(hashlib.sha256(first[0])))
        self._finished_as = _FINISHED + _digest(hashlib.sha256(os.fsencode(source))).encode()
        if records := self._earlier_pushes(again):
            # A pipe cannot be read twice, so posts wait on disk until it is known whether they were sent.
            with tempfile.TemporaryFile() as unmatched:
                self._skip_matched(batches, records, unmatched)
                unmatched.seek(0)
                yield from _batched(line[:-1] for line in unmatched)
        yield from batches

    def finish(self, remember: bool) -> None:
        if remember and (record := patiently(lambda: self._redis.hget(self._key, self._name))):
            name = self._finished_as + self._last_mark
            patiently(lambda: self._scripts.despite_oom("HSET", self._key, name, record))
        patiently(lambda: self._redis.hdel(self._key, self._name))

    def _earlier_pushes(self, again: bool) -> dict[bytes, tuple[bytes, bytes]]:
        """Each one's name and last entry, by its mark. What went to a stream since deleted is not sent."""
        era, records = self._backlog().era, {}
        for name, record in patiently(lambda: self._redis.hgetall(self._key)).items():
            mark, entry_id, _, its_era = record.split()
            repeated = name.startswith(self._finished_as) and not again and mark not in records
            if int(its_era) == era and (repeated or not name.startswith(_FINISHED)):
                records[mark] = (name, entry_id)
        return records

    def _skip_matched(
        self, batches: Iterator[Batch], records: dict[bytes, tuple[bytes, bytes]], unmatched: IO[bytes]
    ) -> None:
        counts = {int(mark.partition(b":")[0]) for mark in records}
        _log.info("An earlier push began with the same post. Comparing up to %s posts.", f"{max(counts):,}")
        own_name, running, count = self._name, hashlib.sha256(), 0
        while count < max(counts) and (batch := next(batches, None)):
            for post in batch:
                running.update(post)
                count += 1
                unmatched.write(post + b"\n")
                if count in counts and (mark := _mark(count, running)) in records:
                    name, self.last_entry_id = records[mark]
                    finished = name.startswith(_FINISHED)
                    self._name, self._last_mark = (own_name, b"") if finished else (name, mark)
                    self._hash, self.skipped = running.copy(), count
                    unmatched.seek(0)
                    unmatched.truncate()
        if not self.skipped:
            _log.warning("These posts differ from that push's, so all are sent, even those that it sent too.")

    def _backlog(self) -> Backlog:
        return Backlog(*patiently(lambda: self._scripts.run("backlog", 1)))

    def _wait_for_room(self, posts: int) -> None:
        while self._max_backlog and self._room <= 0:
            backlog = self._backlog()
            load = max(backlog.posts, backlog.size_bytes // _BYTES_PER_POST)
            self._room = min(self._max_backlog - load, _POSTS_BETWEEN_LOOKS)
            if self._room <= 0:
                if not self._told_of_backlog:
                    self._told_of_backlog = True
                    _log.warning(_BACKLOG_HIGH, f"{backlog.posts:,}")
                time.sleep(_PAUSE_S)
        self._room -= posts


def _mark(count: int, running: Any) -> bytes:
    return f"{count}:{_digest(running)}".encode()


def _digest(running: Any) -> str:
    return str(running.hexdigest()[:32])
