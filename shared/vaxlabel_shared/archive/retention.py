"""Trims the labels stream behind everyone who still needs it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redis.exceptions import NoPermissionError

from vaxlabel_shared.archive import registry
from vaxlabel_shared.archive.pages import START, order, results_of
from vaxlabel_shared.streams.client import Streams

# An archive that was tried once and forgotten must not make Redis grow for ever.
_WAIT_FOR_OTHER_ARCHIVES_S = 3600


class Retention:
    """Knows which entries hold the newest `keep` results."""

    def __init__(self, streams: Streams, folder: Path, keep: int):
        self._streams, self._folder, self._keep = streams, folder, keep
        self._newest: deque[tuple[str, int]] | None = None
        self._results = 0

    def forget(self) -> None:
        self._newest = None

    def add(self, entry_id: str, results: int) -> None:
        if self._newest is not None:
            self._newest.append((entry_id, results))
            self._results += results
            while len(self._newest) > 1 and self._results - self._newest[0][1] >= self._keep:
                self._results -= self._newest.popleft()[1]

    def trim(self, archived_id: str) -> list[str]:
        """`archived_id` is the last entry added. Returns what is wrong, if anything."""
        if archived_id == START:
            return []
        if self._newest is None:
            self._newest = deque(reversed(list(self._read_back(archived_id))))
            self._results = sum(results for _, results in self._newest)
        if not self._newest:
            return []
        wanted = self._newest[0][0]
        behind = {who: at for who, at in self._readers().items() if order(at) < order(wanted)}
        oldest_kept = min([wanted, *behind.values()], key=order)
        registry.trim(self._streams, self._streams.keys.labels, oldest_kept, archived_id, "trimmed_labels")
        if behind and self._results >= self._keep:
            return [f"Old results stay in Redis until they are read by {who}." for who in behind]
        if self._redis_is_full():
            return [
                f"Redis is full, and the newest {self._keep:,} results stay in it, archived or not. "
                "If it stays full, raise its maxmemory, or give `export --follow` a lower --keep."
            ]
        return []

    def _redis_is_full(self) -> bool:
        with suppress(NoPermissionError):
            memory = self._streams.redis.info("memory")
            return bool(0 < memory.get("maxmemory", 0) <= memory["used_memory"])
        return False

    def _read_back(self, newest_id: str) -> Iterator[tuple[str, int]]:
        end, results, count = newest_id, 0, 1
        while page := self._streams.redis.xrevrange(self._streams.keys.labels, end, count=count):
            for entry in page:
                yield entry[0].decode(), (size := len(results_of(entry)))
                if (results := results + size) >= self._keep:
                    return
            end, count = f"({page[-1][0].decode()}", max(1, min(64, 2048 // max(1, size)))

    def _readers(self) -> dict[str, str]:
        streams, now = self._streams, registry.now_s(self._streams)
        key = streams.keys.labels
        groups = {
            f"the group {name} (if it is not in use: XGROUP DESTROY {key} {name})": at
            for name, at in registry.group_floors(streams.redis, key).items()
        }
        return groups | {
            f"the archive at {each.place}, for an hour after it last ran": each.entry_id
            for each in registry.registrations(streams)
            if now - each.seen_at_s < _WAIT_FOR_OTHER_ARCHIVES_S
            and not (each.is_here and each.folder == self._folder)
        }
