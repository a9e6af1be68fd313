"""Rows of CSV and TSV. A stray quote spoils its own line and no other."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from vaxlabel_shared.formats.headers import HEADER_SEARCH_ROWS, Header, NoHeaderError, is_header
from vaxlabel_shared.formats.row import BrokenRow, Row
from vaxlabel_shared.formats.spreadsheet import MARK_OF_RESULTS, unescape_cell

_SEPARATORS = "\t,;|"
# For a lone column: Excel leaves commas unquoted where its separator is a semicolon.
_NO_SEPARATOR = "\x1f"
_MAX_HEADER_CHARACTERS = 100_000
_MAX_CELL_CHARACTERS = 10_000_000


def split_header(line: str, key_columns: Collection[str]) -> tuple[str, list[str]] | None:
    """The separator and the cells, if this line is a header."""
    start = line[:_MAX_HEADER_CHARACTERS]
    splits = [(each, next(csv.reader([start], delimiter=each), [])) for each in _SEPARATORS]
    for separator, cells in sorted(splits, key=lambda split: -len(split[1])):
        if is_header(cells, key_columns):
            return separator if len(cells) > 1 else _NO_SEPARATOR, cells
    return None


def delimited_rows(lines: Iterator[str], key_columns: Collection[str]) -> Iterator[Row | BrokenRow]:
    above: list[str] = []
    for line in islice(lines, HEADER_SEARCH_ROWS):
        above.append(line.strip())
        if found := split_header(line, key_columns):
            break
    else:
        if any(above):
            raise NoHeaderError(key_columns, above[:1])
        return
    separator, names = found
    header, escaped = Header(names, key_columns), MARK_OF_RESULTS in names
    for number, cells in _records(lines, len(above) + 1, separator, len(names)):
        if cells is None:
            yield BrokenRow(number, 'unbalanced quotes; inside a quoted cell, write " as ""')
        elif row := header.row(number, list(map(unescape_cell, cells)) if escaped else cells):
            yield row


def _records(
    lines: Iterator[str], number: int, separator: str, width: int
) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line and its cells: None if its quotes do not pair up."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)

    def unquoted(line: str) -> list[str] | None:
        """TSV is often written with no quoting at all, and tweets often start with a quote."""
        cells = line.rstrip("\r\n").split(separator)
        return cells if separator in ("\t", _NO_SEPARATOR) and len(cells) == width else None

    line = next(lines, "")
    while line:
        if '"' not in line:
            yield number, line.rstrip("\r\n").split(separator)
            number, line = number + 1, next(lines, "")
            continue
        taken: list[str] = []
        cells = _parse(_noting(chain([line], lines), taken), separator)
        swallowed_rows = width > 1 and len(taken) > 1 and unquoted(line) and any(map(unquoted, taken[1:]))
        if cells is not None and not swallowed_rows:
            yield number, cells
            number, line = number + len(taken), next(lines, "")
            continue
        # The last line taken may open a good record of several lines, so it is read afresh.
        for each in taken[:-1] or taken:
            alone = _parse([each], separator)
            yield number, unquoted(each) if alone is None else alone
            number += 1
        line = taken[-1] if len(taken) > 1 else next(lines, "")


def _parse(lines: Iterable[str], separator: str) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return None


def _noting(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
