"""The archive's files. The newest is replaced by a longer one until it is full; the others never change."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from vaxlabel_shared.archive.pages import Labelled, Position, identity, order
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.files import staged
from vaxlabel_shared.formats.parquet_results import write_parquet
from vaxlabel_shared.formats.table import RECEIVED_AT, from_row

FILE_ROWS = 50_000
_FILE_BYTES = 64_000_000  # in memory
_READ_ROWS = 1024
_FOOTER = b"vaxlabel.archive"


@dataclass(frozen=True)
class Part:
    """A file as it was when its footer was read."""

    path: Path
    rows: int
    end: Position
    sources_ms: tuple[int, int]  # the earliest and the latest

    @property
    def number(self) -> int:
        return _number(self.path)

    def read(self, skip: int = 0) -> Iterator[list[Labelled]]:
        at = 0
        with pq.ParquetFile(self.path) as file:
            for batch in file.iter_batches(_READ_ROWS):
                wanted = batch[max(0, skip - at) : max(0, self.rows - at)].to_pylist()
                at += len(batch)
                yield [
                    Labelled(row["source"], from_row(row) | {RECEIVED_AT: row[RECEIVED_AT].isoformat()})
                    for row in wanted
                ]


def _number(path: Path) -> int:
    return int(path.stem.removeprefix("results-"))


def _open_part(path: Path) -> Part:
    try:
        metadata = pq.read_metadata(path)
        footer = orjson.loads((metadata.metadata or {})[_FOOTER])
    except (pa.ArrowInvalid, KeyError):
        raise VaxlabelError(f"{path} is damaged, or is no file of an archive. Move it away.") from None
    return Part(path, metadata.num_rows, Position(**footer["end"]), tuple(footer["sources_ms"]))


def _identities(part: Part) -> frozenset[int]:
    with pq.ParquetFile(part.path) as file:
        columns = file.read(["source", "id", "text"])[: part.rows].to_pydict()
    return frozenset(map(identity, columns["source"], columns["id"], columns["text"]))


def _table(labelled: Sequence[Labelled]) -> pa.Table:
    buffer = io.BytesIO()
    write_parquet((each.result for each in labelled), buffer, meta_columns=False)
    table = pq.ParquetFile(buffer).read()
    return table.append_column("source", pa.array([each.source for each in labelled]))


class Archive:
    """What the folder held at the last `refresh` or `append`."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.parts: list[Part] = []
        self._identities = lru_cache(4)(_identities)
        self.refresh()

    def refresh(self) -> None:
        settled = {part.path: part for part in self.parts[:-1]}
        paths = [path for path in self.folder.glob("results-*.parquet") if path.stem[8:].isdecimal()]
        self.parts = [settled.get(path) or _open_part(path) for path in sorted(paths, key=_number)]

    @property
    def end(self) -> Position:
        return self.parts[-1].end if self.parts else Position()

    @property
    def missing_files(self) -> int:
        return self.parts[-1].number - len(self.parts) if self.parts else 0

    def lacking(self, labelled: list[Labelled]) -> list[Labelled]:
        """Those that are not archived. Only files that cover the same sources are opened."""
        times = {order(source)[0] for source in {each.source for each in labelled}}
        earliest, latest = min(times, default=0), max(times, default=-1)
        for part in self.parts:
            first, last = part.sources_ms
            if first <= latest and earliest <= last and any(first <= time <= last for time in times):
                held = self._identities(part)
                labelled = [each for each in labelled if each.identity not in held]
        return labelled

    def append(self, labelled: Sequence[Labelled], end: Position) -> None:
        """On disk, both or neither, when this returns."""
        tables = [_table(labelled)] if labelled else []
        times = [order(source)[0] for source in {each.source for each in labelled}]
        kept, number = self.parts, 1
        if self.parts:
            newest = self.parts[-1]
            with pq.ParquetFile(newest.path) as file:
                old = file.read()
            if labelled and (len(old) >= FILE_ROWS or old.nbytes >= _FILE_BYTES):
                number = newest.number + 1
            else:
                kept, number = self.parts[:-1], newest.number
                tables.insert(0, old)
                times += newest.sources_ms
        if not tables:
            return
        # A new model may bring new labels, and so new columns.
        table = pa.concat_tables(tables, promote_options="default")
        part = Part(self.folder / f"results-{number:06}.parquet", len(table), end, (min(times), max(times)))
        footer = {_FOOTER: orjson.dumps({"end": asdict(end), "sources_ms": part.sources_ms})}
        with staged(part.path) as staging:
            pq.write_table(table.replace_schema_metadata(footer), staging, compression="zstd")
        self.parts = [*kept, part]
