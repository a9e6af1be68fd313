"""Writes results as JSON Lines, as CSV, or as an AISoMe submission."""

import csv
import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, Any

import orjson

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.files import staged
from vaxlabel_shared.formats.posts import META_PREFIX
from vaxlabel_shared.formats.spreadsheet import MARK_OF_RESULTS, escape_cell
from vaxlabel_shared.records import ResultData

Batches = Iterable[list[ResultData]]

_PLAIN_COLUMNS = ("id", "text", "created_at", "lang", "repost_of", "stance")
_FIRST_COLUMNS = (*_PLAIN_COLUMNS, "concerns", MARK_OF_RESULTS, "emotion_model")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    AISOME = "aisome"


def format_of(output: Path | None) -> Format:
    if output is None or _is_a_stream(output) or output.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        return Format.JSONL
    if output.suffix.lower() == ".csv":
        return Format.CSV
    raise VaxlabelError(f"{output}: expected a name that ends in .jsonl or .csv")


def write_results(batches: Batches, output: Path | None, as_format: Format) -> None:
    """A file appears only once it is complete. With no file, results go to standard output."""
    with _open(output) as stream:
        _WRITERS[as_format](batches, stream)


def _is_a_stream(output: Path) -> bool:
    return output == Path("-") or output.is_char_device() or output.is_fifo()


@contextmanager
def _open(output: Path | None) -> Iterator[IO[bytes]]:
    if output is None or output == Path("-"):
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


def _flatten(result: ResultData) -> dict[str, Any]:
    row = {column: result[column] for column in _PLAIN_COLUMNS}
    row["concerns"] = ";".join(result["concerns"] or ())
    row |= {f"{task}_model": model for task, model in result["models"].items()}
    scores = {
        "stance": result["stance_scores"],
        "score": result["concern_scores"],
        **(result["emotions"] or {}),
    }
    for prefix, by_label in scores.items():
        row |= {f"{prefix}_{label}": score for label, score in (by_label or {}).items()}
    for name, value in result["meta"].items():
        row[META_PREFIX + name] = orjson.dumps(value).decode() if isinstance(value, dict | list) else value
    return row


def _write_csv(batches: Batches, stream: IO[bytes]) -> None:
    # Any result may bring a new column, so rows wait on disk until the header is known.
    seen = dict.fromkeys(_FIRST_COLUMNS)
    with tempfile.TemporaryFile() as spool:
        for batch in batches:
            rows = [_flatten(result) for result in batch]
            seen |= dict.fromkeys(column for row in rows for column in row)
            _write_json_lines([rows], spool)
        spool.seek(0)
        columns = sorted(seen, key=lambda column: column.startswith(META_PREFIX))
        # Without the byte order mark, Excel garbles Japanese and emoji.
        _write_table([columns], stream, "utf-8-sig")
        _write_table((map(orjson.loads(line).get, columns) for line in spool), stream, "utf-8")


def _write_submission(batches: Batches, stream: IO[bytes]) -> None:
    _write_table([("id", "preds")], stream, "utf-8")
    rows = ((result["id"], " ".join(result["concerns"] or ())) for batch in batches for result in batch)
    _write_table(rows, stream, "utf-8")


_WRITERS: dict[Format, Callable[[Batches, IO[bytes]], None]] = {
    Format.JSONL: _write_json_lines,
    Format.CSV: _write_csv,
    Format.AISOME: _write_submission,
}
