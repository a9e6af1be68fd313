"""Reads 3/4/2021 as a file's other dates show, in one pass over the file."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from vaxlabel_shared.dates import AmbiguousDateError, Orders, read_time
from vaxlabel_shared.formats.row import BrokenRow

_RUN_ROWS = 32  # pickled together, which is several times faster
_ISO_DAY = re.compile(r"\d{4}-")


@dataclass(slots=True)
class Draft:
    """A post's fields, not yet checked."""

    line: int
    sheet: str
    fields: dict[str, Any]


def with_iso_dates(
    drafts: Iterator[Draft | BrokenRow], orders: Orders, *, may_wait: bool
) -> Iterator[Draft | BrokenRow]:
    """From an ambiguous date on, rows wait on disk until a date settles the order."""

    def dated(draft: Draft | BrokenRow, wait: bool) -> Draft | BrokenRow | None:
        nonlocal orders
        if isinstance(draft, Draft) and isinstance(spelling := draft.fields.get("created_at"), str):
            try:
                if spelling.strip() and not _ISO_DAY.match(spelling):  # ISO 8601 is left to `parse_post`
                    draft.fields["created_at"], orders = read_time(spelling, orders)
            except AmbiguousDateError as error:
                reason = f"created_at: {error}, or give --date-order"
                return None if wait else BrokenRow(draft.line, reason, draft.sheet)
            except ValueError as error:
                return BrokenRow(draft.line, f"created_at: {error}", draft.sheet)
        return draft

    for draft in drafts:
        if ready := dated(draft, may_wait):
            yield ready
            continue
        with tempfile.TemporaryFile() as spool:
            run = [draft]
            while run:
                pickle.dump([dated(each, True) or each for each in run], spool)
                run = list(islice(drafts, _RUN_ROWS)) if len(orders) > 1 else []
            yield from filter(None, (dated(each, False) for each in _replayed(spool)))


def _replayed(spool: IO[bytes]) -> Iterator[Draft | BrokenRow]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield from pickle.load(spool)
