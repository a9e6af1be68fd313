"""Reads what `label`, `export` and the archive write, a piece at a time, into the flat table layout."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from fastexcel import FastExcelError, read_excel

from vaxlabel.analysis.columns import CONCERN_SCORE, EMOTION_SCORES, HESITANT_SCORE
from vaxlabel.analysis.json_lines import NOT_RESULTS, JsonLines
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.decoding import text_blocks
from vaxlabel_shared.formats.spreadsheet import FORMULA_START, MARK_OF_RESULTS, continued_column
from vaxlabel_shared.formats.table import FIRST_COLUMNS, META_PREFIX, POST_COLUMNS, RECEIVED_AT

_PIECE_BYTES = 16_000_000
_PIECE_ROWS = 32_768
_SCORES = (CONCERN_SCORE, HESITANT_SCORE, *EMOTION_SCORES)
_ESCAPED_FORMULA = f"^'({FORMULA_START})"  # spreadsheet.unescape_cell, for a whole column


def read_results(path: Path, meta_columns: Iterable[str]) -> Iterator[pl.DataFrame]:
    """A folder is an archive."""
    if path.is_dir():
        files = sorted(path.glob("[!.]*.parquet"))
        if not files:
            raise VaxlabelError(f"{path} holds no Parquet files; name the archive's folder, or files")
        for file in files:
            yield from read_results(file, meta_columns)
        return
    reader = _READERS.get(path.suffix.lower()) if path.is_file() else _json_lines
    if reader is None:
        raise VaxlabelError(f"{path}: expected results in a file that ends in {', '.join(_READERS)}")
    try:
        yield from reader(path, list(meta_columns))
    except (VaxlabelError, pl.exceptions.PolarsError, pa.ArrowException, FastExcelError, csv.Error) as error:
        reason = str(error).splitlines()[0][:300]
        raise VaxlabelError(f"{path}: {'is not saved as UTF-8' if 'UTF8' in reason else reason}") from None


def _json_lines(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    parser, lines_before = JsonLines(meta_columns), 0
    with path.open("rb") as file:
        while block := (file.read(_PIECE_BYTES) + file.readline()).removeprefix(codecs.BOM_UTF8):
            try:
                yield parser.parse(block)
            except (pa.ArrowException, orjson.JSONDecodeError, IndexError):
                _name_broken_line(block.split(b"\n"), lines_before)
                raise
            lines_before += block.count(b"\n")


def _name_broken_line(lines: list[bytes], lines_before: int) -> None:
    for number, line in enumerate(lines, lines_before + 1):
        try:
            whole = not line.strip() or isinstance(orjson.loads(line), dict)
        except orjson.JSONDecodeError:
            whole = False
        if not whole:
            raise VaxlabelError(f"line {number} is not one result in UTF-8 JSON") from None


def _wanted(columns: Iterable[str], meta_columns: list[str]) -> list[str]:
    columns = list(columns)
    if not {"text", "concerns", "concern_model"} <= set(columns):
        raise VaxlabelError(NOT_RESULTS)
    named = {*FIRST_COLUMNS, RECEIVED_AT, *(META_PREFIX + name for name in meta_columns)}
    named |= {continued_column("text", part) for part in range(2, 9)} | ({"meta"} if meta_columns else set())
    return [column for column in columns if column in named or column.startswith(_SCORES)]


def _with_meta(frame: pl.DataFrame, meta_columns: list[str]) -> pl.DataFrame:
    """Each value is in a column of its own, in the JSON of `meta`, or in both."""
    absent = {*FIRST_COLUMNS, RECEIVED_AT, "meta", *(META_PREFIX + name for name in meta_columns)}
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent - set(frame.columns))
    inside = pl.col("meta").str.json_decode(pl.Struct(dict.fromkeys(meta_columns, pl.String)))
    return frame.with_columns(
        pl.coalesce(inside.struct[name], pl.col(column).cast(pl.String)).alias(column)
        for name in meta_columns
        for column in [META_PREFIX + name]
    ).drop("meta")


def _parquet(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_PIECE_ROWS, columns=_wanted(file.schema_arrow.names, meta_columns)):
            frame = _with_meta(pl.DataFrame(batch), meta_columns)
            yield frame.cast(dict.fromkeys(POST_COLUMNS, pl.String))  # a notebook may have given them types


def _unless_rounded(ids: pl.Expr) -> pl.Expr:
    """A spreadsheet keeps 15 digits of a number. One long id may look rounded by chance, but not all."""
    long = ids.str.extract(r"^(\d{18,19})$").cast(pl.UInt64)
    looks_rounded = (long % 1000 == 0) | (long.cast(pl.Float64).cast(pl.UInt64) == long)
    exponent = ids.str.contains(r"^\d(?:[.,]\d+)?E\+\d\d$")
    return pl.when(~exponent & (long.is_null() | ~looks_rounded.all())).then(ids)


def _from_cells(cells: pl.DataFrame, meta_columns: list[str]) -> pl.DataFrame:
    """Types a table of text. A spreadsheet may have saved it again, with decimal commas and blank rows."""
    frame = _with_meta(cells.filter(pl.col("text").is_not_null()), meta_columns)
    concerns = pl.col("concerns").str.split(";").fill_null([])
    return frame.with_columns(
        _unless_rounded(pl.col("id")),
        pl.selectors.starts_with(*_SCORES).str.replace(",", ".", literal=True).cast(pl.Float32),
        text=pl.concat_str(pl.selectors.starts_with("text"), ignore_nulls=True),
        concerns=pl.when(pl.col("concern_model").is_not_null()).then(concerns),
    )


def _csv(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    """Results start with UTF-8's byte order mark. Without it, a spreadsheet may have chosen the encoding."""
    with path.open("rb") as file, TemporaryDirectory() as folder:
        if not file.peek().startswith(codecs.BOM_UTF8):
            path = Path(folder, path.name)
            with path.open("w", encoding="utf-8", errors="replace", newline="") as copy:
                copy.writelines(text_blocks(file, None))
        yield from _utf8_csv(path, meta_columns)


def _utf8_csv(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = file.readline(_PIECE_BYTES)
    separator = max(",;\t", key=header.count)
    columns = _wanted(next(csv.reader([header[:100_000]], delimiter=separator), []), meta_columns)
    with pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=_PIECE_BYTES // 4),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(columns, pa.string()),
            include_columns=columns,
            null_values=[""],
            strings_can_be_null=True,
        ),
    ) as batches:
        for batch in batches:
            texts = ~pl.selectors.starts_with(*_SCORES)
            cells = pl.DataFrame(batch).with_columns(texts.str.replace(_ESCAPED_FORMULA, "$1"))
            yield _from_cells(cells, meta_columns)


def _xlsx(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    book = read_excel(path)
    sheets = (book.load_sheet(name, dtypes="string").to_polars() for name in book.sheet_names)
    found = False
    for sheet in sheets:
        if MARK_OF_RESULTS in sheet.columns:  # other sheets are the user's own notes and pivot tables
            found = True
            yield _from_cells(sheet.select(_wanted(sheet.columns, meta_columns)), meta_columns)
    if not found:
        raise VaxlabelError(NOT_RESULTS)


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json_lines),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}
