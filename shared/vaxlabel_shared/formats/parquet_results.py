"""Results as Parquet, from which they can be rebuilt exactly."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from vaxlabel_shared.batching import batched
from vaxlabel_shared.formats.table import (
    FIRST_COLUMNS,
    META_PREFIX,
    RECEIVED_AT,
    SHIPPED_SCORE_COLUMNS,
    Row,
    as_text,
    from_row,
    spooled,
    spread_rows,
    to_row,
)
from vaxlabel_shared.records import ResultData

_GROUP_ROWS = 8192
_GROUP_BYTES = 8_000_000
_READ_ROWS = 1024

_TYPES = dict.fromkeys((*FIRST_COLUMNS, "meta"), pa.string()) | {
    "concerns": pa.list_(pa.string()),
    RECEIVED_AT: pa.timestamp("ms", "UTC"),
}
_META_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}


def column_type(column: str, value_types: Iterable[type] = ()) -> pa.DataType:
    if column.startswith(META_PREFIX):
        return _META_TYPES.get(frozenset(value_types), pa.string())
    return _TYPES.get(column, pa.float64())


def arrow_table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    def cells(field: pa.Field) -> list[object]:
        name = field.name
        values = [row.get(name) for row in rows]
        convert = {pa.string(): as_text, _TYPES[RECEIVED_AT]: datetime.fromisoformat}.get(field.type)
        return [value if value is None else convert(value) for value in values] if convert else values

    return pa.table([cells(field) for field in schema], schema)


def write_parquet(results: Iterable[ResultData], stream: IO[bytes], *, meta_columns: bool = True) -> None:
    """Without `meta_columns`, files have the same columns and types whatever their posts hold."""
    rows = spread_rows(results, whole_meta=True) if meta_columns else map(to_row, results)
    with spooled(rows, always=chain(*SHIPPED_SCORE_COLUMNS.values(), ["meta"])) as (columns, lines):
        schema = pa.schema({column: column_type(column, types) for column, types in columns.items()})
        with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
            for group in batched(lines, _GROUP_ROWS, _GROUP_BYTES, len):
                writer.write_table(arrow_table([orjson.loads(line) for line in group], schema))


def read_parquet(path: Path) -> Iterator[list[ResultData]]:
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_READ_ROWS):
            yield [from_row(row) for row in batch.to_pylist()]
