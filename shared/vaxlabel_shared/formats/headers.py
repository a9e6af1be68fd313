"""A table's header, and the rows under it, the same for CSV and for a workbook."""

from collections import Counter
from collections.abc import Collection

from vaxlabel_shared.formats.row import BrokenRow, Row, UnreadableError, column_key

# Titles and notes may stand above the header.
HEADER_SEARCH_ROWS = 50


def is_header(cells: list[str], key_columns: Collection[str]) -> bool:
    return any(column_key(cell) in key_columns for cell in cells)


class NoHeaderError(UnreadableError):
    def __init__(self, key_columns: Collection[str], first_row: list[str]):
        wanted = ", ".join(list(key_columns)[:6])
        super().__init__(f"found no header with a column named {wanted}; the first row is {first_row!r:.200}")


class Header:
    def __init__(self, cells: list[str], key_columns: Collection[str], sheet: str = ""):
        self._cells, self._sheet = cells, sheet
        for key, count in Counter(map(column_key, cells)).items():
            if count > 1 and key in key_columns:
                raise UnreadableError(f"the header names the column {key!r} {count} times")
        names: dict[str, None] = {}
        self._unnamed = [f"column_{place}" for place, cell in enumerate(cells, 1) if not cell.strip()]
        for place, cell in enumerate(cells, 1):
            name = cell.strip()
            names[name if name and name not in names else f"{name or 'column'}_{place}"] = None
        self.names = list(names)

    def row(self, line: int, cells: list[str]) -> Row | BrokenRow | None:
        """None for a blank row, and for the header again where files were joined."""
        width = len(self.names)
        if len(cells) > width and any(map(str.strip, cells[width:])):
            reason = f"{len(cells)} cells under {width} columns; quote text that holds the separator"
            return BrokenRow(line, reason, self._sheet)
        if not any(map(str.strip, cells)) or cells == self._cells:
            return None
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        named = dict(zip(self.names, cells, strict=False))
        for name in self._unnamed:
            if not named[name]:
                del named[name]
        return Row(line, named, self._sheet)
