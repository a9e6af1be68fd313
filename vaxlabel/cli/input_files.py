"""The files that a command was given, and what in them could not be used."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from vaxlabel.cli.progress import progress
from vaxlabel_shared.batching import bursts
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.folders import input_files
from vaxlabel_shared.formats.posts import ReadOptions, Tally, is_pipe, read_posts
from vaxlabel_shared.formats.rows import STANDARD_INPUT, BrokenRow
from vaxlabel_shared.records import Post

_BURST_POSTS = 1024
_PATIENCE_S = 0.2


class InputFiles:
    def __init__(self, paths: list[Path], options: ReadOptions):
        self.paths, self.options = input_files(paths), options
        self.is_live = any(map(is_pipe, self.paths))
        self._tally = Tally()
        self._broken_rows = self._broken_files = 0

    def groups(self, only: Path | None = None) -> Iterator[Iterable[Post]]:
        """Files are one group. A pipe gives one whenever it pauses, so that a live feed is not held back."""
        posts = self._posts([only] if only else self.paths)
        return bursts(posts, _BURST_POSTS, _PATIENCE_S) if self.is_live else iter([posts])

    @contextmanager
    def progress(self, description: str) -> Iterator[Callable[[float], None]]:
        """Yields a function that takes how many more posts are done. Files show the share of their bytes."""
        if self.is_live:
            with progress(description, None) as advance:
                yield advance
            return
        total_bytes, shown = sum(path.stat().st_size for path in self.paths) or 1, 0.0

        def catch_up(_posts: float) -> None:
            nonlocal shown
            percent = 100 * self._tally.bytes_read / total_bytes
            advance(percent - shown)
            shown = percent

        with progress(f"{description} (%)", 100) as advance:
            yield catch_up

    def finish(self) -> None:
        self.print_counts()
        if self._broken_rows or self._broken_files:
            raise typer.Exit(1)

    def print_counts(self) -> None:
        faults = {
            "Rows left out, for the reasons above": self._broken_rows,
            "Files not read, or not to their end, for the reasons above": self._broken_files,
        }
        for what, count in {**self._tally.notes, **faults}.items():
            if count:
                print(f"{what}: {count:,}", file=sys.stderr)

    def _posts(self, paths: list[Path]) -> Iterator[Post]:
        posts = read_posts(paths, self._report, self.options, self._tally)
        if first := next(posts, None):
            yield first
            yield from posts
        elif paths == self.paths and (self._broken_rows or self._broken_files) and not self._tally.notes:
            raise VaxlabelError("no row could be used, for the reasons above")

    def _report(self, path: Path, row: BrokenRow) -> None:
        place = "standard input" if path == STANDARD_INPUT else str(path)
        if row.line:
            self._broken_rows += 1
            place += f", sheet {row.sheet!r}, row {row.line}" if row.sheet else f", line {row.line}"
        else:
            self._broken_files += 1
        print(f"{place}: {row.reason}", file=sys.stderr)
