"""Rows of any file that vaxlabel reads, streamed, each with its line number.

Bytes are unpacked, told apart, decoded and handed to their format's reader. `posts` makes posts of the rows.
"""

import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.columns import TEXT_COLUMNS
from vaxlabel_shared.formats.decoding import lines_of, text_blocks
from vaxlabel_shared.formats.delimited import delimited_rows, split_header
from vaxlabel_shared.formats.headers import HEADER_SEARCH_ROWS, is_header
from vaxlabel_shared.formats.json_values import json_rows
from vaxlabel_shared.formats.row import BrokenRow, Row, UnreadableError, column_key

__all__ = ["TEXT_COLUMNS", "BrokenRow", "Row", "column_key", "read_rows"]

TextFormat = Literal["json", "csv", "text"]

STANDARD_INPUT = Path("-")
FORMAT_OF_SUFFIX: dict[str, TextFormat | None] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".js"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".txt", ".xlsx", ".xlsm", ".parquet"), None),  # their content tells
}

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_ADVICE_FOR_START = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Excel file; save it as xlsx with no password",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "compressed with other than gzip; unpack it",
}
_JSON_START = re.compile(r'\s*(?:window\.YTD|\[\s*(?:\{|\]|$))|(?:.*\n){0,5}\s*\{\s*"')


def read_rows(path: Path, key_columns: Iterable[str] = TEXT_COLUMNS) -> Iterator[Row | BrokenRow]:
    """A table's header is the first line that names one of `key_columns`."""
    try:
        with open_input(path) as file:
            yield from rows_of(file, path, tuple(key_columns))
    except UnreadableError as error:
        raise VaxlabelError(f"{path}: {error}") from None


def open_input(path: Path) -> io.BufferedReader:
    try:
        # Not sys.stdin.buffer: Python aborts at exit if a thread is still waiting on that.
        return open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")
    except OSError as error:
        raise UnreadableError(error.strerror) from None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def rows_of(
    file: io.BufferedReader,
    path: Path,
    key_columns: Collection[str],
    encoding: str | None = None,
    text_format: TextFormat | None = None,
) -> Iterator[Row | BrokenRow]:
    stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
    try:
        start = stream.peek(len(_ZIP))
        for marks, advice in _ADVICE_FOR_START.items():
            if start.startswith(marks):
                raise UnreadableError(f"this is {advice}")
        if start.startswith((_ZIP, _PARQUET)):
            with ExitStack() as stack:
                whole: IO[bytes] = file
                if stream is not file or not file.seekable():  # both formats keep their index at the end
                    whole = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(stream, whole)
                yield from _reader_of(start)(whole, key_columns)
        else:
            yield from _text_rows(text_blocks(stream, encoding), path, key_columns, text_format)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UnreadableError(f"cut short or damaged, so its end was not read ({error})") from None
    except (OSError, UnicodeError) as error:
        raise UnreadableError(str(error)) from None


def _reader_of(start: bytes) -> Callable[[IO[bytes], Collection[str]], Iterator[Row | BrokenRow]]:
    """Imported late, since their libraries take longer to load than most files to read."""
    if start.startswith(_ZIP):
        from vaxlabel_shared.formats.xlsx_rows import xlsx_rows

        return xlsx_rows
    from vaxlabel_shared.formats.parquet_rows import parquet_rows

    return parquet_rows


def _text_rows(
    blocks: Iterator[str], path: Path, key_columns: Collection[str], text_format: TextFormat | None
) -> Iterator[Row | BrokenRow]:
    top = next(blocks, "")
    blocks = chain([top], blocks)
    match text_format or FORMAT_OF_SUFFIX.get(suffix_of(path)) or _format_of(top, path, key_columns):
        case "json":
            return json_rows(blocks)
        case "csv":
            return delimited_rows(lines_of(blocks), key_columns)
        case "text":
            lines = enumerate(lines_of(blocks), start=1)
            return (Row(number, {"text": line.rstrip("\r\n")}) for number, line in lines if line.strip())


def _format_of(top: str, path: Path, key_columns: Collection[str]) -> TextFormat:
    if _JSON_START.match(top):
        return "json"
    is_text_file = suffix_of(path) == ".txt"
    lines = [line for line in top.splitlines()[:HEADER_SEARCH_ROWS] if line.strip()]
    # Excel's "Unicode Text", whatever its columns are called.
    if is_text_file and len(lines) > 1 and sum("\t" in line.strip() for line in lines) > len(lines) / 2:
        return "csv"
    for index, line in enumerate(lines):
        # In a text file, "Great tweet, content, and all" is a post.
        may_be_header = "\t" in line or not is_text_file or (index == 0 and ", " not in line)
        if may_be_header and is_header(split_header(line, key_columns)[1], key_columns):
            return "csv"
    if is_text_file:
        return "text"
    if path == STANDARD_INPUT or not path.is_file():
        return "json"  # a feed may open with a greeting, which must not make text of every event
    raise UnreadableError(
        f"expected JSON, a table with a text column, or one of {', '.join(FORMAT_OF_SUFFIX)}. "
        "For a post on each line, add --input-format text."
    )
