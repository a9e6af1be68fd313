"""Rejections stay in Redis. Only the oldest of a flood move to files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from vaxlabel_shared.archive import registry
from vaxlabel_shared.archive.pages import START, Position, RawEntry, newest_id, order, read_page
from vaxlabel_shared.files import staged
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.entries import read_rejection

MOST_ENTRIES = 100_000
MOST_BYTES = 100_000_000
SUBFOLDER = "_rejected"  # Parquet readers pass over a name that starts with _

_FILE_ENTRIES = 10_000
_FILE_BYTES = 16_000_000
_READ_ENTRIES = 64


def _row(entry: RawEntry) -> dict[str, Any]:
    entry_id, fields = entry
    return read_rejection(fields) | {"entry": entry_id.decode()}


def _files(folders: Sequence[Path]) -> list[Path]:
    """Each is named after its last entry."""
    files = (file for folder in folders for file in (folder / SUBFOLDER).glob("[0-9]*-[0-9]*.jsonl"))
    return sorted(files, key=lambda file: order(file.stem))


def move_overflow(streams: Streams, folder: Path) -> None:
    redis, key = streams.redis, streams.keys.rejected
    while redis.xlen(key) > MOST_ENTRIES or registry.stream_bytes(redis, key) > MOST_BYTES:
        page = read_page(redis, key, Position(), _FILE_ENTRIES, _FILE_BYTES)
        last = order(page.end.entry_id)
        if not page.entries or any(last >= order(at) for at in registry.group_floors(redis, key).values()):
            return
        # A kill may have come between the last file and its trim.
        moved = max((order(file.stem) for file in _files([folder])), default=order(START))
        if rows := [row for row in map(_row, page.entries) if order(row["entry"]) > moved]:
            with staged(folder / SUBFOLDER / f"{page.end.entry_id}.jsonl") as staging:
                staging.write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))
        registry.trim(streams, key, f"{last[0]}-{last[1] + 1}", page.end.entry_id, "trimmed_rejected")


def missing_rejections(streams: Streams, folders: Sequence[Path]) -> str | None:
    trimmed = registry.trimmed(streams, "trimmed_rejected")
    missing = trimmed - sum(file.read_bytes().count(b"\n") for file in _files(folders))
    if missing <= 0:
        return None
    return f"{missing:,} older rejections are in neither Redis nor an archive here." + registry.whereabouts(
        streams
    )


def read_rejections(streams: Streams, folders: Sequence[Path]) -> Iterator[list[dict[str, Any]]]:
    """Those in the folders, and then those now in Redis."""
    key, after = streams.keys.rejected, START
    end = newest_id(streams.redis, key)
    while True:
        rows = list(map(_row, streams.redis.xrange(key, f"({after}", end, _READ_ENTRIES)))
        # Looked for after the read, so that none can move past us.
        if file := next((each for each in _files(folders) if order(each.stem) > order(after)), None):
            rows = list(map(orjson.loads, file.read_bytes().splitlines()))
            rows = [row for row in rows if order(row["entry"]) > order(after)]
        if not rows:
            return
        after = rows[-1]["entry"]
        put_back = streams.redis.zmscore(streams.keys.requeued, [row.pop("entry") for row in rows])
        yield [row for row, mark in zip(rows, put_back, strict=True) if mark is None]
