"""A table's header, and the rows under it, the same for CSV and for a workbook."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice, zip_longest
from typing import TypeVar

from vaxlabel_shared.formats.columns import TEXT_COLUMNS, column_of_field
from vaxlabel_shared.formats.row import Row, UnreadableError, column_key

# Titles and notes may stand above the header.
HEADER_SEARCH_ROWS = 50

Raw = TypeVar("Raw")


def is_header(cells: list[str], key_columns: Collection[str]) -> bool:
    return any(column_key(cell) in key_columns for cell in cells)


def find_header(
    rows: Iterator[Raw], cells_of: Callable[[Raw], list[str]], key_columns: Collection[str]
) -> list[Raw]:
    """The header, and the rows after it that had to be read to be sure. Nothing for a blank table."""
    taken: list[Raw] = []
    first_row: list[str] = []
    header_fields = widest = 0
    for row in islice(rows, HEADER_SEARCH_ROWS):
        taken.append(row)
        if not (cells := [cell.strip() for cell in cells_of(row) if cell.strip()]):
            widest = 0
            continue
        fields = len({"text", *column_of_field(cells)}) if is_header(cells, key_columns) else 0
        # Under a header that we do not know, a row of data may have a cell such as "Comment".
        in_table = widest > 1 and (len(cells) <= widest or cells[0].isdigit())
        is_data = in_table and fields == 1 and key_columns == TEXT_COLUMNS
        if fields > header_fields and not is_data:  # a title may have one too, but the header has more
            taken, header_fields = [row], fields
        elif header_fields:
            break
        first_row, widest = first_row or cells, max(widest, len(cells))
    if first_row and not header_fields:
        raise NoHeaderError(key_columns, first_row)
    return taken if header_fields else []


class NoHeaderError(UnreadableError):
    def __init__(self, key_columns: Collection[str], first_row: list[str]):
        wanted = ", ".join(list(key_columns)[:6])
        super().__init__(f"found no header with a column named {wanted}; the first row is {first_row!r:.200}")


class Header:
    def __init__(self, cells: list[str], key_columns: Collection[str], sheet: str = ""):
        self._cells, self._sheet = cells, sheet
        keys = list(map(column_key, cells))
        key = next((key for key in key_columns if key in keys), None)
        if key and keys.count(key) > 1:
            raise UnreadableError(f"the header names the column {key!r} {keys.count(key)} times")
        names: dict[str, None] = {}
        self._unnamed = [f"column_{place}" for place, cell in enumerate(cells, 1) if not cell.strip()]
        for place, cell in enumerate(cells, 1):
            name = cell.strip()
            names[name if name and name not in names else f"{name or 'column'}_{place}"] = None
        self.names = list(names)

    def row(self, line: int, cells: list[str]) -> Row | None:
        """None for a blank row, and for the header again where files were joined."""
        if not any(map(str.strip, cells)) or cells == self._cells:
            return None
        named = dict(zip_longest(self.names, cells, fillvalue=""))
        for name in self._unnamed:
            if not named[name]:
                del named[name]
        return Row(line, named, self._sheet)
