"""Rows of CSV and TSV. A stray quote spoils its own line and no other."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from vaxlabel_shared.formats.headers import HEADER_SEARCH_ROWS, Header, find_header, is_header
from vaxlabel_shared.formats.row import BrokenRow, Row, UnreadableError
from vaxlabel_shared.formats.spreadsheet import MARK_OF_RESULTS, unescape_cell

_SEPARATORS = "\t,;|"
# For a lone column: Excel leaves commas unquoted where its separator is a semicolon.
_NO_SEPARATOR = "\x1f"
_MAX_HEADER_CHARACTERS = 100_000
_MAX_CELL_CHARACTERS = 10_000_000
_OPEN_CELL = re.compile(rf'(?:^|[{_SEPARATORS}])"[^"]*$')
_UNBALANCED = 'unbalanced quotes; inside a quoted cell, write " as ""'


def split_header(text: str, key_columns: Collection[str]) -> tuple[str, list[str]]:
    """The separator and the cells: those that make this a header, or else the most."""
    start = text[:_MAX_HEADER_CHARACTERS].splitlines(keepends=True)
    splits = [(each, next(csv.reader(start, delimiter=each), [])) for each in _SEPARATORS]
    separator, cells = max(splits, key=lambda split: (is_header(split[1], key_columns), len(split[1])))
    return separator if len(cells) > 1 else _NO_SEPARATOR, cells


def delimited_rows(lines: Iterator[str], key_columns: Collection[str]) -> Iterator[Row | BrokenRow]:
    top = find_header(
        _top_rows(lines), lambda row: split_header("".join(row[1]), key_columns)[1], key_columns
    )
    if not top:
        return
    (first, header_lines), *below = top
    separator, names = split_header("".join(header_lines), key_columns)
    if len(header_lines) > 1 and _parse(header_lines, separator) is None:
        raise UnreadableError(f"the header has {_UNBALANCED}")
    header, escaped, width = Header(names, key_columns), MARK_OF_RESULTS in names, len(names)
    lines = chain(*(row_lines for _, row_lines in below), lines)
    is_spaced = width > 1 and all(name.startswith(" ") for name in names[1:])  # as typed: id, text
    above = names
    for number, cells, ended in _records(lines, first + len(header_lines), separator, width, is_spaced):
        if cells is None:
            yield BrokenRow(number, _UNBALANCED)
            continue
        if len(cells) != width and (fault := _misfit(cells, above, width, ended)):
            yield BrokenRow(number, f"{len(cells)} cells under {width} columns; {fault}")
        elif row := header.row(number, list(map(unescape_cell, cells[:width])) if escaped else cells[:width]):
            yield row
        above = cells


def _top_rows(lines: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and lines, while the separator is unknown. A column's name may hold a line break."""
    number = 1
    for line in lines:
        row = [line]
        if line.count('"') % 2 and _OPEN_CELL.search(line):
            for later in islice(lines, HEADER_SEARCH_ROWS):
                row.append(later)
                if later.count('"') % 2:
                    break
        yield number, row
        number += len(row)


def _misfit(cells: list[str], above: list[str], width: int, ended: bool) -> str | None:
    """Programs add and omit empty cells at a row's end, so only some rows of another width are broken."""
    if not any(map(str.strip, cells)):
        return None
    if len(cells) > width:
        was_split = any(map(str.strip, cells[width:])) or any(re.match(r" \S", cell) for cell in cells[1:])
        return "quote text that holds the separator" if was_split else None
    if not ended:
        return "the file ends here, so it may have been cut short"
    if len(above) < width and above[0][:1].isdigit() and not cells[0][:1].isdigit():
        return "if this is the rest of the row above, quote text that holds a line break"
    return None


def _records(
    lines: Iterator[str], number: int, separator: str, width: int, is_spaced: bool
) -> Iterator[tuple[int, list[str] | None, bool]]:
    """Each record's first line, its cells (None if its quotes do not pair up), and whether its line ended."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)

    def unquoted(line: str) -> list[str] | None:
        """TSV is often written with no quoting at all, and tweets often start with a quote."""
        cells = line.rstrip("\r\n").split(separator)
        return cells if separator in ("\t", _NO_SEPARATOR) and len(cells) == width else None

    line = next(lines, "")
    while line:
        if '"' not in line and not is_spaced:
            yield number, line.rstrip("\r\n").split(separator), line[-1] in "\r\n"
            number, line = number + 1, next(lines, "")
            continue
        taken: list[str] = []
        cells = _parse(_noting(chain([line], lines), taken), separator, is_spaced)
        swallowed_rows = width > 1 and len(taken) > 1 and unquoted(line) and any(map(unquoted, taken[1:]))
        if cells is not None and not swallowed_rows:
            yield number, cells, taken[-1][-1] in "\r\n"
            number, line = number + len(taken), next(lines, "")
            continue
        # The last line taken may open a good record of several lines, so it is read afresh.
        for each in taken[:-1] or taken:
            alone = _parse([each], separator, is_spaced)
            yield number, unquoted(each) if alone is None else alone, each[-1] in "\r\n"
            number += 1
        line = taken[-1] if len(taken) > 1 else next(lines, "")


def _parse(lines: Iterable[str], separator: str, is_spaced: bool = False) -> list[str] | None:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=True))
    except csv.Error:
        return None


def _noting(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
