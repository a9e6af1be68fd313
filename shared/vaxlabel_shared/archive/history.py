"""Every result, once: from the archive as far as it goes, and then from the stream."""

from collections.abc import Iterator
from pathlib import Path

from vaxlabel_shared.archive import registry
from vaxlabel_shared.archive.folder import Archive
from vaxlabel_shared.archive.pages import Position, newest_id, order, read_page, results_of
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import ResultData
from vaxlabel_shared.streams.client import Streams

_MOST_AHEAD = 100_000


def archive_folders(streams: Streams, given: Path | None) -> list[Path]:
    return [given] if given else [each.folder for each in registry.registrations(streams) if each.is_here]


class History:
    """Without a folder, it finds this machine's archive through Redis.

    Results that it cannot reach are an error. With `partial`, they are described in `gap` instead.
    """

    def __init__(self, streams: Streams, folder: Path | None = None, partial: bool = False):
        self.gap: str | None = None
        self._streams, self._folder, self._partial = streams, folder, partial
        self._archive: Archive | None = None
        self._given_rows: dict[Path, int] = {}
        self._ahead: set[int] = set()  # given from the stream, and still to be met in the archive
        self._position = Position()

    def new_results(self) -> Iterator[list[ResultData]]:
        """Those not given by an earlier call, each with `received_at`. It never waits for more."""
        redis, key = self._streams.redis, self._streams.keys.labels
        end = newest_id(redis, key)  # a busy stream would otherwise never end
        if len(self._ahead) > _MOST_AHEAD and self._archive_has_grown():
            yield from self._read_archive()
        while True:
            page = read_page(redis, key, self._position)
            if page.restarted:
                # Asked after the read, since whatever an archiver has trimmed is in its folder by then.
                if self._archive_has_grown():
                    yield from self._read_archive()
                    continue
                unarchived = 0 if self._archive else registry.trimmed(self._streams, "trimmed_labels")
                self._check(max(page.end.missed, unarchived if self._position == Position() else 0))
            fresh = [each for entry in page.entries for each in results_of(entry)]
            fresh = [each for each in fresh if each.identity not in self._ahead]
            fresh = self._archive.lacking(fresh) if self._archive else fresh
            self._ahead.update(each.identity for each in fresh)
            self._position = page.end
            if fresh:
                yield [each.result for each in fresh]
            if not page.entries or order(page.end.entry_id) >= order(end):
                return

    def _archive_has_grown(self) -> bool:
        if self._archive:
            self._archive.refresh()
        else:
            archives = map(Archive, archive_folders(self._streams, self._folder))
            self._archive = min((each for each in archives if each.parts), key=_shortfall, default=None)
        parts = self._archive.parts if self._archive else []
        return any(self._given_rows.get(part.path, 0) < part.rows for part in parts)

    def _read_archive(self) -> Iterator[list[ResultData]]:
        assert self._archive
        self._check(self._archive.end.missed)
        for part in self._archive.parts:
            if (given := self._given_rows.setdefault(part.path, 0)) >= part.rows:
                continue
            met: set[int] = set()
            for batch in part.read(skip=given):
                self._given_rows[part.path] += len(batch)
                met |= self._ahead.intersection(each.identity for each in batch)
                if fresh := [each.result for each in batch if each.identity not in self._ahead]:
                    yield fresh
            self._ahead -= met
        self._position = self._archive.end

    def _check(self, missed_entries: int) -> None:
        archive = self._archive
        if archive and archive.missing_files:
            self.gap = f"{archive.missing_files:,} files of results were removed from {archive.folder}."
        elif missed_entries:
            self.gap = f"{missed_entries:,} entries of results were trimmed from Redis, and " + (
                f"are not in {archive.folder}." if archive else "there is no archive of them here."
            )
        else:
            return
        self.gap += registry.whereabouts(self._streams)
        if not self._partial:
            raise VaxlabelError(f"{self.gap} To take only the rest, add --partial.")


def _shortfall(archive: Archive) -> tuple[int, int, int]:
    return archive.missing_files, archive.end.missed, -sum(part.rows for part in archive.parts)
