"""Rows of a Parquet file, with values that JSON can hold."""

from collections.abc import Collection, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from vaxlabel_shared.formats.decoding import BLOCK_BYTES
from vaxlabel_shared.formats.headers import NoHeaderError, is_header
from vaxlabel_shared.formats.row import Row, UnreadableError

_BATCH_ROWS = 512


def parquet_rows(file: IO[bytes], key_columns: Collection[str]) -> Iterator[Row]:
    number = 0
    try:
        # Without these two, a row group is read whole, and one may hold a million rows.
        table = pq.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
        names = table.schema_arrow.names
        if not is_header(names, key_columns):
            raise NoHeaderError(key_columns, names)
        for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
            for cells in zip(*map(_values, batch.columns), strict=True):
                number += 1
                yield Row(number, dict(zip(names, cells, strict=True)))
    except pa.ArrowException as error:
        raise UnreadableError(f"not a whole Parquet file: {error}") from None


def _values(column: pa.Array) -> list[object]:
    if pa.types.is_temporal(column.type) or pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    if column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        # Some writers mark text as bytes, and a bad byte must spoil only its own row.
        cells = column.cast(pa.large_binary()).to_pylist()
        return [cell if cell is None else cell.decode(errors="surrogateescape") for cell in cells]
    return list(column.to_pylist())
