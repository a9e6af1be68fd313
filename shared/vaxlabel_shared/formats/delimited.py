"""Splits lines into cells, so that a stray quote spoils its own line and no other."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

_MAX_CELL_CHARACTERS = 10_000_000


def split_records(lines: Iterator[str], separator: str, width: int) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line, counted from 0, and its cells: None if its quotes do not pair up."""
    csv.field_size_limit(_MAX_CELL_CHARACTERS)

    def unquoted(line: str) -> list[str] | None:
        """TSV is often written with no quoting at all, and tweets often start with a quote."""
        cells = line.rstrip("\r\n").split(separator)
        return cells if separator == "\t" and len(cells) == width else None

    number, line = 0, next(lines, "")
    while line:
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
