"""A table's concern labels, which are either a list in one cell or a column of 0 and 1 for each."""

import re
from collections.abc import Sequence
from typing import Any

from vaxlabel_shared.formats.row import Row
from vaxlabel_shared.labels import CONCERNS

LIST_COLUMNS = ("concerns", "labels", "label")
FLAG_PREFIX = "label_"

_SEPARATOR = re.compile(r"[,;|]")
_JOINER = re.compile(r"[\s_-]+")


def label_key(name: str) -> str:
    """The same for `Side effect`, `side_effect` and `side-effect`."""
    return _JOINER.sub("-", name.casefold())


class ConcernLists:
    """CAVES separates labels by spaces, and others write `side effects`. The whole table tells which."""

    def __init__(self, rows: Sequence[Row]):
        self._column = next((name for name in LIST_COLUMNS if any(name in row.cells for row in rows)), "")
        cells = [row.cells[self._column] for row in rows if self._column in row.cells]
        self._has_separators = any(isinstance(cell, list) or _SEPARATOR.search(str(cell)) for cell in cells)
        self._seen_alone = {piece for cell in cells for piece in _pieces(cell) if " " not in piece}

    def of(self, row: Row) -> list[str]:
        return [name for piece in _pieces(row.cells.get(self._column, "")) for name in self._labels(piece)]

    def _labels(self, piece: str) -> list[str]:
        words = piece.split()
        if all(word in self._seen_alone or label_key(word) in CONCERNS for word in words):
            return words
        if not self._has_separators and self._seen_alone.intersection(words):
            raise ValueError(f"is {piece!r} one label or several? Put ; between labels, or - within one")
        return [piece]


def _pieces(cell: Any) -> list[str]:
    parts = map(str, cell) if isinstance(cell, list) else _SEPARATOR.split(str(cell))
    return [piece for part in parts if (piece := " ".join(part.strip(" []'\"").casefold().split()))]
