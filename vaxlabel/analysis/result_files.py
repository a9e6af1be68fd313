"""Reads what `label`, `export` and the archive write, a piece at a time, into the flat table layout."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import orjson
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from fastexcel import FastExcelError, read_excel

from vaxlabel.analysis.columns import CONCERN_SCORE, EMOTION_SCORES, HESITANT_SCORE
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.spreadsheet import continued_column
from vaxlabel_shared.formats.table import FIRST_COLUMNS, META_PREFIX, POST_COLUMNS, RECEIVED_AT
from vaxlabel_shared.labels import HESITANT, PERSPECTIVES, TASKS

_PIECE_BYTES = 16_000_000
_PIECE_ROWS = 32_768
_SCORES = (CONCERN_SCORE, HESITANT_SCORE, *EMOTION_SCORES)
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_ESCAPED_FORMULA = r"^'('*(?:\s*[-=+@]|[\t\r]))"  # spreadsheet.unescape_cell, for a whole column
_NOT_RESULTS = "does not hold results; make them with `vaxlabel label` or `vaxlabel export`"


class JsonLines:
    """Parses with a fixed schema, which is fast, and widens it when a new model brings new labels."""

    def __init__(self, meta_columns: Iterable[str]):
        self._meta_columns = list(meta_columns)
        self._models: set[tuple[str | None, ...]] = set()
        self._labels: dict[str, dict[str, None]] = {head: {} for head in ("score", *PERSPECTIVES)}

    def parse(self, lines: list[bytes]) -> pl.DataFrame:
        frame = self._read(lines)
        # Whether a model ran is part of its identity here, since only such a line shows its labels.
        kinds = frame.with_row_index().select(
            "index", "concern_model", "emotion_model", pl.col("concerns", "emotions").is_null()
        )
        firsts = kinds.unique(kinds.columns[1:], keep="first", maintain_order=True).rows()
        if unseen := [(index, tuple(kind)) for index, *kind in firsts if tuple(kind) not in self._models]:
            for index, kind in unseen:
                self._learn(orjson.loads(lines[index]))
                self._models.add(kind)
            frame = self._read(lines)
        scores = {"score": pl.col("concern_scores")} | {
            perspective: pl.col("emotions").struct[perspective] for perspective in PERSPECTIVES
        }
        return frame.select(
            *FIRST_COLUMNS,
            RECEIVED_AT,
            pl.col("stance_scores").struct[HESITANT].alias(HESITANT_SCORE),
            *(
                scores[head].struct[label].alias(f"{head}_{label}")
                for head, labels in self._labels.items()
                for label in labels
            ),
            *(pl.col("meta").struct[name].alias(META_PREFIX + name) for name in self._meta_columns),
        )

    def _learn(self, result: dict[str, dict[str, object]]) -> None:
        if "text" not in result or not {"concerns", "emotions"} & result.keys():
            raise VaxlabelError(_NOT_RESULTS)
        heads = {"score": result.get("concern_scores"), **(result.get("emotions") or {})}
        for head, scores in heads.items():
            if head in self._labels and isinstance(scores, dict):
                self._labels[head] |= dict.fromkeys(scores)

    def _read(self, lines: list[bytes]) -> pl.DataFrame:
        def scores(labels: Iterable[str]) -> pl.Struct:
            return pl.Struct(dict.fromkeys(labels or [""], pl.Float32))

        schema: dict[str, pl.DataType] = {
            **dict.fromkeys((*POST_COLUMNS, "stance", RECEIVED_AT), pl.String()),
            "concerns": pl.List(pl.String),
            "stance_scores": scores([HESITANT]),
            "concern_scores": scores(self._labels["score"]),
            "emotions": pl.Struct({each: scores(self._labels[each]) for each in PERSPECTIVES}),
            "models": pl.Struct(dict.fromkeys(TASKS, pl.String)),
        }
        if self._meta_columns:
            schema["meta"] = pl.Struct(dict.fromkeys(self._meta_columns, pl.String))
        frame = pl.read_ndjson(b"".join(lines), schema=schema)
        return frame.with_columns(pl.col("models").struct[task].alias(f"{task}_model") for task in TASKS)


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
    except (VaxlabelError, pl.exceptions.PolarsError, pa.ArrowException, FastExcelError) as error:
        raise VaxlabelError(f"{path}: {str(error).splitlines()[0][:300]}") from None


def _json_lines(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    parser, lines_before = JsonLines(meta_columns), 0
    with path.open("rb") as file:
        while lines := file.readlines(_PIECE_BYTES):
            lines[0] = lines[0].removeprefix(_BYTE_ORDER_MARK)
            try:
                if filled := [line for line in lines if line.strip()]:
                    yield parser.parse(filled)
            except (pl.exceptions.PolarsError, orjson.JSONDecodeError):
                _name_broken_line(lines, lines_before)
                raise
            lines_before += len(lines)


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
        raise VaxlabelError(_NOT_RESULTS)
    named = {*FIRST_COLUMNS, RECEIVED_AT, *(META_PREFIX + name for name in meta_columns)}
    named |= {continued_column("text", part) for part in range(2, 9)} | ({"meta"} if meta_columns else set())
    return [column for column in columns if column in named or column.startswith(_SCORES)]


def _with_meta(frame: pl.DataFrame, meta_columns: list[str]) -> pl.DataFrame:
    """Each value is in a column of its own, in the JSON of `meta`, or in both."""
    absent = {*FIRST_COLUMNS, RECEIVED_AT, "meta", *(META_PREFIX + name for name in meta_columns)}
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent - set(frame.columns))
    inside = pl.col("meta").str.json_decode(pl.Struct(dict.fromkeys(meta_columns, pl.String)))
    return frame.with_columns(
        pl.coalesce(inside.struct[name], pl.nth(frame.columns.index(column)).cast(pl.String)).alias(column)
        for name in meta_columns
        for column in [META_PREFIX + name]
    ).drop("meta")


def _parquet(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_PIECE_ROWS, columns=_wanted(file.schema_arrow.names, meta_columns)):
            yield _with_meta(pl.DataFrame(batch), meta_columns)


def _from_cells(cells: pl.DataFrame, meta_columns: list[str]) -> pl.DataFrame:
    """Types a table of text. A spreadsheet may have saved it again, with decimal commas and blank rows."""
    frame = _with_meta(cells.filter(pl.col("text").is_not_null()), meta_columns)
    concerns = pl.col("concerns").str.split(";").fill_null([])
    return frame.with_columns(
        pl.selectors.starts_with(*_SCORES).str.replace(",", ".", literal=True).cast(pl.Float32),
        text=pl.concat_str(pl.selectors.starts_with("text"), ignore_nulls=True),
        concerns=pl.when(pl.col("concern_model").is_not_null()).then(concerns),
    )


def _csv(path: Path, meta_columns: list[str]) -> Iterator[pl.DataFrame]:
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
        if "concern_model" in sheet.columns:  # other sheets are the user's own notes and pivot tables
            found = True
            yield _from_cells(sheet.select(_wanted(sheet.columns, meta_columns)), meta_columns)
    if not found:
        raise VaxlabelError(_NOT_RESULTS)


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json_lines),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
}
