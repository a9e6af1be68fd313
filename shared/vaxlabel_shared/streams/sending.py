"""Appends posts exactly once, and no faster than the service can take them.

Each entry is written together with a mark: how many posts of its file are sent, and a hash of them all.
So a write whose reply was lost can be repeated, and a later push can tell what an earlier one sent.
"""

import hashlib
import logging
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import orjson
import redis

from vaxlabel_shared.batching import batched
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.entries import id_parts
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.scripts import Scripts

Reply = TypeVar("Reply")
Batch = list[bytes]
_Earlier = dict[bytes, tuple[bytes, bytes]]  # each record's name and last entry, by its mark

MAX_BACKLOG_POSTS = 100_000

_BYTES_PER_POST = 1000  # a larger post counts as several towards the backlog
_POSTS_BETWEEN_LOOKS = 5000  # other producers add to the backlog too
_ENTRY_POSTS = 256
_ENTRY_BYTES = 500_000
_REMEMBER_S = 7 * 86_400
_FINISHED = b"finished:"
_PAUSE_S = 0.1
_PATIENCE_S = 120
_SLOW_TO_COMPARE = 1000
_DIFFERS = "%s differs from what an earlier push sent of it, so all is sent, even posts that were sent then."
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


def _new_name() -> bytes:
    return uuid.uuid4().hex.encode()


@dataclass
class _Record:
    """How far one file or pipe has got. Those that begin with the same post share a key."""

    key: str
    finished_name: bytes | None = None
    """What it is kept as, once the whole push has finished."""
    name: bytes = field(default_factory=_new_name)
    posts: int = 0
    running: Any = field(default_factory=hashlib.sha256)
    mark: bytes = b""


class Sender:
    """One push. With `max_backlog` 0 it never waits for the service."""

    def __init__(self, client: Any, keys: Keys, max_backlog: int = MAX_BACKLOG_POSTS):
        self._redis, self._keys, self._max_backlog = client, keys, max_backlog
        self._scripts = Scripts(client, keys)
        self._records = [_Record(keys.pushes(_new_name().decode()))]
        self._names: set[bytes] = set()
        self._room = 0
        self._told_of_backlog = False
        self.skipped = self.sent = 0
        self.last_entry_id: bytes | None = None

    def send(self, batches: Iterable[Batch]) -> Iterator[Sent]:
        for batch in batches:
            record, body = self._records[-1], b"[%b]" % b",".join(batch)
            self._wait_for_room(max(len(batch), len(body) // _BYTES_PER_POST))
            record.running.update(b"".join(batch))
            record.posts += len(batch)
            mark = _mark(record.posts, record.running)
            arguments = (record.name, record.mark, mark, body, _REMEMBER_S)
            if not (reply := patiently(partial(self._scripts.run, "push", *arguments, own_key=record.key))):
                raise RecordChangedError
            record.mark, self.last_entry_id = mark, reply[0]
            self.sent += len(batch)
            yield Sent(reply[0], len(batch), int(reply[1]))

    def unsent(self, batches: Iterator[Batch], file: Path | None, again: bool) -> Iterator[Batch]:
        """Leaves out the start of a file, or else a pipe, if it is all that an earlier push sent of it.

        A push that finished counts only if it had the same `file`, and not with `again`.
        """
        if not (first := next(batches, None)):
            return
        source = _digest(hashlib.sha256(os.fsencode(file or ""))).encode()
        record = _Record(self._keys.pushes(_digest(hashlib.sha256(first[0]))), _FINISHED + source)
        self._records.append(record)
        earlier = self._earlier_pushes(record, again)
        batches = chain([first], batches)
        if not file:
            batches = _forgetting_unless_ids(batches, record)
        if earlier:
            # A pipe cannot be read twice, so posts wait on disk until it is known whether they were sent.
            with tempfile.TemporaryFile() as unmatched:
                self._skip_matched(batches, record, earlier, unmatched)
                if not record.posts:
                    _log.warning(_DIFFERS, file or "The pipe")
                unmatched.seek(0)
                yield from _batched(line[:-1] for line in unmatched)
        yield from batches
        self._names.add(record.name)

    def finish(self) -> None:
        for record in self._records:
            patiently(partial(self._close, record))

    def _close(self, record: _Record) -> None:
        if record.finished_name and (reached := self._redis.hget(record.key, record.name)):
            self._scripts.despite_oom("HSET", record.key, record.finished_name, reached)
        self._redis.hdel(record.key, record.name)
        self._redis.expire(record.key, _REMEMBER_S)  # or a folder's old files would be sent again each week

    def _earlier_pushes(self, record: _Record, again: bool) -> _Earlier:
        """What went to a stream since deleted is not sent."""
        earlier: _Earlier = {}
        found = patiently(lambda: self._redis.hgetall(record.key))
        era = self._backlog().era if found else None
        for name, reached in found.items():
            mark, entry_id, _, its_era = reached.split()
            interrupted = not name.startswith(_FINISHED) and name not in self._names
            repeated = name == record.finished_name and not again and mark not in earlier
            if int(its_era) == era and (interrupted or repeated):
                earlier[mark] = (name, entry_id)
        return earlier

    def _skip_matched(
        self, batches: Iterator[Batch], record: _Record, earlier: _Earlier, unmatched: IO[bytes]
    ) -> None:
        counts = {int(mark.partition(b":")[0]) for mark in earlier}
        if max(counts) >= _SLOW_TO_COMPARE:
            _log.info("An earlier push began with this post. Comparing up to %s posts.", f"{max(counts):,}")
        own_name, running, count = record.name, hashlib.sha256(), 0
        while count < max(counts) and (batch := next(batches, None)):
            for post in batch:
                running.update(post)
                count += 1
                unmatched.write(post + b"\n")
                if count in counts and (mark := _mark(count, running)) in earlier:
                    name, entry_id = earlier[mark]
                    record.name, record.mark = (own_name, b"") if name.startswith(_FINISHED) else (name, mark)
                    self.skipped += count - record.posts
                    record.running, record.posts = running.copy(), count
                    self.last_entry_id = max(entry_id, self.last_entry_id or entry_id, key=id_parts)
                    unmatched.seek(0)
                    unmatched.truncate()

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


def _forgetting_unless_ids(batches: Iterator[Batch], record: _Record) -> Iterator[Batch]:
    """Without ids, the same lines in a later pipe may well be new posts."""
    for batch in batches:
        if not all(post.startswith(b'{"id":') for post in batch):
            record.finished_name = None
        yield batch


def _mark(count: int, running: Any) -> bytes:
    return f"{count}:{_digest(running)}".encode()


def _digest(running: Any) -> str:
    return str(running.hexdigest()[:32])
