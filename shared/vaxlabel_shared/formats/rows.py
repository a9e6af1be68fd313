"""Rows of a CSV, TSV or JSON Lines file, streamed, each with its line number."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import orjson

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.delimited import split_records
from vaxlabel_shared.formats.spreadsheet import MARK_OF_RESULTS, unescape_cell

STANDARD_INPUT = Path("-")
TEXT_COLUMNS = ("text", "full_text", "tweet", "content", "sentence", "本文")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")

_SEPARATORS = ",\t;|"
_HEADER_SEARCH_LINES = 50
_MAX_HEADER_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, Any]


@dataclass(frozen=True, slots=True)
class BrokenRow:
    line: int
    reason: str


def column_key(name: str) -> str:
    """The spelling under which a column is looked up: "Created At" is created_at."""
    return re.sub(r"\s+", "_", name.strip().casefold())


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_rows(path: Path, key_columns: Iterable[str] = TEXT_COLUMNS) -> Iterator[Row | BrokenRow]:
    """A table's header is the first line that names one of `key_columns`."""
    with _open(path) as lines:
        if is_table(path):
            yield from _table_rows(path, lines, tuple(key_columns))
        else:
            yield from _json_rows(path, lines)


def _open(path: Path) -> TextIO:
    if path != STANDARD_INPUT and path.suffix.lower() not in JSON_LINES_SUFFIXES + TABLE_SUFFIXES:
        raise VaxlabelError(f"{path}: expected a .csv, .tsv or .jsonl file")
    try:
        # Not sys.stdin.buffer: Python aborts at exit if a thread is still waiting on that.
        stream = open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")  # noqa: SIM115
    except OSError as error:
        raise VaxlabelError(f"{path}: {error.strerror}") from error
    # Undecodable bytes become lone surrogates, which spoil their own row and no other.
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape", newline="")


def _json_rows(path: Path, lines: Iterable[str]) -> Iterator[Row | BrokenRow]:
    for number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        if number == 1 and line.lstrip().startswith("["):
            raise VaxlabelError(f"{path} is a JSON array; expected JSON Lines, with one post on each line")
        try:
            value = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            yield BrokenRow(number, f"not a line of UTF-8 JSON: {error.msg}")
            continue
        if isinstance(value, dict):
            yield Row(number, value)
        else:
            yield BrokenRow(number, 'expected one object per line, such as {"text": "..."}')


def _find_header(path: Path, lines: list[str], key_columns: tuple[str, ...]) -> tuple[int, str, list[str]]:
    separators = "\t" + _SEPARATORS if path.suffix.lower() == ".tsv" else _SEPARATORS
    for index, line in enumerate(lines):
        start = line[:_MAX_HEADER_CHARACTERS]
        splits = [(each, next(csv.reader([start], delimiter=each), [])) for each in separators]
        for separator, names in sorted(splits, key=lambda split: -len(split[1])):
            if any(column_key(name) in key_columns for name in names):
                return index, separator, [name.strip() for name in names]
    raise VaxlabelError(
        f"{path}: found no header with a column named {', '.join(key_columns)}. "
        "Name the column, and save the file as UTF-8."
    )


def _table_rows(path: Path, lines: Iterator[str], key_columns: tuple[str, ...]) -> Iterator[Row | BrokenRow]:
    top = list(islice(lines, _HEADER_SEARCH_LINES))
    header_index, separator, names = _find_header(path, top, key_columns)
    for name, count in Counter(column_key(name) for name in names if name).items():
        if count > 1:
            raise VaxlabelError(f"{path}: the header names the column {name!r} {count} times")
    columns = [name or f"column_{place}" for place, name in enumerate(names, start=1)]
    for offset, cells in split_records(chain(top[header_index + 1 :], lines), separator, len(names)):
        line = header_index + 2 + offset
        if cells is None:
            yield BrokenRow(line, 'unbalanced quotes; inside a quoted cell, write " as ""')
            continue
        if MARK_OF_RESULTS in names:
            cells = [unescape_cell(cell) for cell in cells]
        if any(cell.strip() for cell in cells[len(columns) :]):
            yield BrokenRow(
                line, f"{len(cells)} cells under {len(columns)} columns; quote text that holds {separator!r}"
            )
        elif any(map(str.strip, cells)) and cells != names:
            padded = chain(cells, [""] * (len(columns) - len(cells)))
            named = zip(names, columns, padded, strict=False)
            yield Row(line, {column: cell for name, column, cell in named if name or cell})
