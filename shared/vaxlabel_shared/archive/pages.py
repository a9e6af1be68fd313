"""Reads a stream in order, and notices when it is no longer the stream that it was."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.table import RECEIVED_AT
from vaxlabel_shared.records import ResultData
from vaxlabel_shared.streams.entries import Fields, id_parts

START = "0-0"

_PAGE = Path(__file__).with_name("page.lua").read_text()
_EPOCH = datetime.fromtimestamp(0, UTC)
_ENTRY_ID = re.compile(rb"\d{1,19}-\d+")
_CLOCK_ID = re.compile(r"\d{13}-\d+")

RawEntry = tuple[bytes, Fields]


def order(entry_id: str) -> tuple[int, int]:
    return id_parts(entry_id.encode())


@dataclass(frozen=True)
class Position:
    """The last entry that was read."""

    entry_id: str = START
    mark: str = ""
    number: int = 0  # among all the entries that were ever added to the stream
    missed: int = 0  # entries that were trimmed before they could be read


class Page(NamedTuple):
    entries: list[RawEntry]
    end: Position
    restarted: bool
    """It begins at the stream's oldest entry, since the position's is not there."""


def read_page(
    redis: Any, key: str, after: Position, most_entries: int = 1000, most_bytes: int = 2_000_000
) -> Page:
    removed, mark, flat = redis.register_script(_PAGE)(
        [key], [after.entry_id, after.mark, most_entries, most_bytes]
    )
    entries = [(entry_id, dict(zip(fields[::2], fields[1::2], strict=True))) for entry_id, fields in flat]
    if restarted := removed >= 0:
        after = Position(number=removed, missed=after.missed + max(0, removed - after.number))
    if entries:
        after = replace(
            after, entry_id=entries[-1][0].decode(), mark=mark.decode(), number=after.number + len(entries)
        )
    return Page(entries, after, restarted)


def newest_id(redis: Any, key: str) -> str:
    return next((entry_id.decode() for entry_id, _ in redis.xrevrange(key, count=1)), START)


class Labelled(NamedTuple):
    source: str
    result: ResultData

    @property
    def identity(self) -> int:
        return identity(self.source, self.result["id"], self.result["text"])


def identity(source: str, post_id: str | None, text: str) -> int:
    """The same for a post that is labelled again because Redis forgot its result."""
    return hash((source, post_id, text))


def results_of(entry: RawEntry) -> list[Labelled]:
    """The results in an entry of the labels stream, each with the time at which its post entered Redis."""
    entry_id, fields = entry
    given = fields.get(b"source", b"")
    source = (given if _ENTRY_ID.fullmatch(given) else entry_id).decode()
    try:
        # A producer that chooses its own entry ids gives no time. The result's is the nearest.
        milliseconds, _ = order(source if _CLOCK_ID.fullmatch(source) else entry_id.decode())
        arrival = {RECEIVED_AT: (_EPOCH + timedelta(milliseconds=milliseconds)).isoformat()}
        return [Labelled(source, result | arrival) for result in orjson.loads(fields[b"results"])]
    except (KeyError, TypeError, ValueError):
        raise VaxlabelError(
            f"entry {entry_id.decode()} of the labels stream holds no results. Remove it with XDEL."
        ) from None
