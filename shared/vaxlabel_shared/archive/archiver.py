"""`export --follow`: reads the labels stream into the archive, and trims behind it."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout
from redis import RedisError

from vaxlabel_shared.archive import registry
from vaxlabel_shared.archive.folder import Archive
from vaxlabel_shared.archive.pages import START, Labelled, Page, read_page, results_of
from vaxlabel_shared.archive.rejections import move_overflow
from vaxlabel_shared.archive.retention import Retention
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys

_POLL_S = 0.25
_RETRY_S = 1
_TIDY_EVERY_S = 5
_LAST_READ_S = 10
_MOST_UNSAVED_BYTES = 10_000_000
# Saving rewrites the newest file, so it happens less often as that grows: 20 s apart when nearly full.
_REWRITTEN_ROWS_PER_S = 2500
_TROUBLE = (RedisError, OSError, VaxlabelError)

_log = logging.getLogger(__name__)


class Archiver:
    """Holds nothing that the folder cannot give back, so it may be dropped at any point."""

    def __init__(self, streams: Streams, folder: Path, keep: int, problems: Sequence[str] = ()):
        self._streams, self._archive = streams, Archive(folder)
        self._retention = Retention(streams, folder, keep)
        self._position = self._saved = self._archive.end
        self._unsaved: list[Labelled] = []
        self._unsaved_bytes = 0
        self._saved_at = self._tidied_at = 0.0
        self._problems = list(problems)
        # Before the first read, so that other archivers leave us what we lack.
        registry.register(streams, folder, self._saved.entry_id, self._problems)

    def step(self) -> bool:
        """Whether there was anything to read."""
        found = self._read()
        rows = self._archive.parts[-1].rows if self._archive.parts else 0
        due = time.monotonic() - self._saved_at > max(1, rows / _REWRITTEN_ROWS_PER_S)
        if self._position == self._saved:
            if time.monotonic() - self._tidied_at > _TIDY_EVERY_S:
                self._tidy()
        elif due or self._unsaved_bytes > _MOST_UNSAVED_BYTES:
            self.save()
            self._tidy()
        return found

    def catch_up(self, within_s: float) -> None:
        deadline = time.monotonic() + within_s
        while self.step() and time.monotonic() < deadline:
            pass
        self.save()
        self._tidy()

    def save(self) -> None:
        if self._position != self._saved:
            self._archive.append(self._unsaved, self._position)
            self._saved, self._saved_at = self._position, time.monotonic()
            self._unsaved, self._unsaved_bytes = [], 0

    def _read(self) -> bool:
        page = read_page(self._streams.redis, self._streams.keys.labels, self._position)
        if page.restarted:
            self.save()  # so that the archive can tell which results come a second time
            self._retention.forget()
            self._report_break(page)
        by_entry = {entry[0].decode(): results_of(entry) for entry in page.entries}
        self._unsaved += self._archive.lacking([each for results in by_entry.values() for each in results])
        self._unsaved_bytes += sum(len(fields[b"results"]) for _, fields in page.entries)
        self._position = page.end
        for entry_id, results in by_entry.items():
            self._retention.add(entry_id, len(results))
        return bool(page.entries)

    def _report_break(self, page: Page) -> None:
        key, folder = self._streams.keys.labels, self._archive.folder
        if missed := page.end.missed - self._position.missed:
            others = [each.place for each in registry.registrations(self._streams) if each.folder != folder]
            _log.warning(
                f"{missed:,} entries were trimmed from {key} before they reached {folder}. "
                + (
                    f"Look for their results in {' and '.join(others)}."
                    if others
                    else "Their results are lost."
                )
            )
        elif self._position.entry_id != START:
            _log.warning(
                f"{key} was deleted, emptied or rolled back. Archiving goes on. "
                f"Any result that it lost after entry {self._position.entry_id} is not in the archive."
            )

    def _tidy(self) -> None:
        """Only when all that was read is saved."""
        problems = self._retention.trim(self._saved.entry_id)
        for problem in problems:
            if problem not in self._problems:
                _log.warning(problem)
        self._problems = problems
        registry.register(self._streams, self._archive.folder, self._saved.entry_id, problems)
        move_overflow(self._streams, self._archive.folder)
        self._tidied_at = time.monotonic()


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        _log.warning(f"Another archiver is writing to {folder}. This one takes over when that one stops.")
        held = lock.acquire(poll_interval=_POLL_S)
    with held:
        for left_by_a_kill in (*folder.glob(".results-*.partial"), *folder.glob("_rejected/.*.partial")):
            left_by_a_kill.unlink()
        yield


def follow(redis_url: str, keys: Keys, folder: Path, keep: int, stopping: Event) -> None:
    """Until interrupted or `stopping`. It outlasts trouble with Redis or the disk, and then trims nothing."""
    folder = folder.resolve()
    with suppress(KeyboardInterrupt), _sole_writer(folder):
        Archive(folder)  # a damaged folder is an error now
        with suppress(KeyboardInterrupt):
            _keep_archiving(redis_url, keys, folder, keep, stopping)
        try:
            with connect(redis_url) as redis:
                Archiver(Streams(redis, keys), folder, keep).catch_up(_LAST_READ_S)
        except _TROUBLE as error:
            _log.warning(f"The last results wait in Redis for the next archiver: {error}")


def _keep_archiving(redis_url: str, keys: Keys, folder: Path, keep: int, stopping: Event) -> None:
    trouble: list[str] = []
    while not stopping.is_set():
        try:
            with connect(redis_url) as redis:
                archiver = Archiver(Streams(redis, keys), folder, keep, trouble)
                archiver.catch_up(0)
                if trouble:
                    _log.warning("Archiving again.")
                    trouble = []
                try:
                    while not stopping.is_set():
                        if not archiver.step():
                            time.sleep(_POLL_S)
                except RedisError:
                    archiver.save()  # Redis may come back without them
                    raise
        except _TROUBLE as error:
            problem = f"Cannot archive, and will keep trying: {error}"
            if not trouble:
                _log.warning(problem)
            trouble = [problem]
            time.sleep(_RETRY_S)
