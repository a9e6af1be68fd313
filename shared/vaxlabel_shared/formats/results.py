"""Writes results as JSON Lines, CSV, xlsx or Parquet, or as an AISoMe submission."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import IO, Any

import orjson

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.files import staged
from vaxlabel_shared.formats.spreadsheet import escape_cell
from vaxlabel_shared.formats.table import Row, spooled, spread_rows
from vaxlabel_shared.records import ResultData

Batches = Iterable[list[ResultData]]


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    XLSX = "xlsx"
    PARQUET = "parquet"
    AISOME = "aisome"


_FORMAT_OF_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSONL),
    ".csv": Format.CSV,
    ".xlsx": Format.XLSX,
    ".parquet": Format.PARQUET,
}
# The second may lead to a file that the shell appends to, which must not be replaced.
_STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))


def format_of(output: Path | None) -> Format:
    if output and (named := _FORMAT_OF_SUFFIX.get(output.suffix.lower())):
        return named
    if output is None or _is_a_stream(output):
        return Format.JSONL
    raise VaxlabelError(f"{output}: expected a name that ends in .jsonl, .csv, .xlsx or .parquet")


def write_results(batches: Batches, output: Path | None, as_format: Format) -> None:
    """A file appears only once it is complete. With no file, results go to standard output."""
    with _open(output) as stream:
        if as_format in (Format.XLSX, Format.PARQUET) and stream.isatty():
            raise VaxlabelError(f"{as_format} cannot be shown in a terminal; name a file with -o")
        _WRITERS[as_format](batches, stream)


def _is_a_stream(output: Path) -> bool:
    return output in _STANDARD_OUTPUT or output.is_char_device() or output.is_fifo()


@contextmanager
def _open(output: Path | None) -> Iterator[IO[bytes]]:
    if output is None or output in _STANDARD_OUTPUT:
        yield sys.stdout.buffer
    elif output.is_dir():
        raise VaxlabelError(f"{output} is a folder; name a file")
    elif _is_a_stream(output):
        with output.open("wb") as stream:
            yield stream
    else:
        with staged(output) as staging, staging.open("wb") as stream:
            yield stream


def _write_json_lines(batches: Batches, stream: IO[bytes]) -> None:
    for batch in batches:
        stream.writelines(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE) for result in batch)
        stream.flush()


def _write_table(rows: Iterable[Iterable[Any]], stream: IO[bytes], encoding: str) -> None:
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        csv.writer(text).writerows(
            (escape_cell(cell) if isinstance(cell, str) else cell for cell in row) for row in rows
        )
    finally:
        text.detach()


def _sheet_rows(batches: Batches) -> Iterator[Row]:
    for row in spread_rows(chain.from_iterable(batches)):
        yield row | {"concerns": ";".join(row["concerns"] or ()) or None}


def _write_csv(batches: Batches, stream: IO[bytes]) -> None:
    with spooled(_sheet_rows(batches)) as (columns, lines):
        # Without the byte order mark, Excel garbles Japanese and emoji.
        _write_table([columns], stream, "utf-8-sig")
        _write_table((map(orjson.loads(line).get, columns) for line in lines), stream, "utf-8")


def _write_xlsx(batches: Batches, stream: IO[bytes]) -> None:
    from vaxlabel_shared.formats.xlsx_results import write_xlsx

    write_xlsx(_sheet_rows(batches), stream)


def _write_parquet(batches: Batches, stream: IO[bytes]) -> None:
    from vaxlabel_shared.formats.parquet_results import write_parquet

    write_parquet(chain.from_iterable(batches), stream)


def _write_submission(batches: Batches, stream: IO[bytes]) -> None:
    _write_table([("id", "preds")], stream, "utf-8")
    rows = ((result["id"], " ".join(result["concerns"] or ())) for batch in batches for result in batch)
    _write_table(rows, stream, "utf-8")


_WRITERS: dict[Format, Callable[[Batches, IO[bytes]], None]] = {
    Format.JSONL: _write_json_lines,
    Format.CSV: _write_csv,
    Format.XLSX: _write_xlsx,
    Format.PARQUET: _write_parquet,
    Format.AISOME: _write_submission,
}
