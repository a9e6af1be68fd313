"""The files that a command was given, and the rows in them that could not be used."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from vaxlabel_shared.batching import bursts
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.formats.rows import STANDARD_INPUT, BrokenRow, read_rows
from vaxlabel_shared.records import Post

_BURST_POSTS = 1024
_PATIENCE_S = 0.2


class InputFiles:
    def __init__(self, paths: list[Path]):
        self._paths = paths
        self._broken_rows = 0
        # Counting also finds an unreadable file before anything is labelled or sent.
        rereadable = [path for path in paths if path != STANDARD_INPUT and path.is_file()]
        rows = sum(1 for path in rereadable for _ in read_rows(path))
        self.rows = rows if rereadable == paths else None

    def groups(self) -> Iterator[Iterable[Post]]:
        """Files are one group. A pipe gives one whenever it pauses, so that a live feed is not held back."""
        posts = self._posts()
        return iter([posts]) if self.rows is not None else bursts(posts, _BURST_POSTS, _PATIENCE_S)

    def _posts(self) -> Iterator[Post]:
        posts = read_posts(self._paths, self._report)
        if first := next(posts, None):
            yield first
            yield from posts
        elif self._broken_rows:
            raise VaxlabelError("no row could be used, for the reasons above")

    def _report(self, path: Path, row: BrokenRow) -> None:
        self._broken_rows += 1
        name = "standard input" if path == STANDARD_INPUT else path
        print(f"{name}, line {row.line}: {row.reason}", file=sys.stderr)

    def exit_if_any_broken(self) -> None:
        if self._broken_rows:
            print(f"Rows left out, for the reasons above: {self._broken_rows:,}", file=sys.stderr)
            raise typer.Exit(1)
