"""Posts from users' files, with each row that is not one reported rather than dropped."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from vaxlabel_shared.dates import ANY_ORDER, SHORT_DATE, Orders, common_orders, with_iso_day
from vaxlabel_shared.formats.rows import TEXT_COLUMNS, BrokenRow, Row, column_key, is_table, read_rows
from vaxlabel_shared.records import BadPostError, Post, parse_json, parse_post

META_PREFIX = "meta."

_COLUMNS_OF_FIELD = {
    "text": TEXT_COLUMNS,
    "id": ("id", "tweet_id", "post_id"),
    "created_at": ("created_at",),
    "lang": ("lang", "language"),
    "repost_of": ("repost_of",),
    "meta": ("meta",),
}
# How R, pandas, databases and Excel spell an empty cell.
_MISSING = frozenset({"NA", "NaN", "nan", "NaT", "NULL", "null", "None", "N/A", "#N/A", "\\N"})
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")


def read_posts(paths: Iterable[Path], on_broken: Callable[[Path, BrokenRow], None]) -> Iterator[Post]:
    for path in paths:
        from_table = is_table(path)
        date_orders = cache(partial(_date_orders, path))
        for row in read_rows(path):
            if isinstance(row, BrokenRow):
                on_broken(path, row)
                continue
            try:
                fields = _table_fields(row.cells) if from_table else _renamed(row.cells)
                if SHORT_DATE.match(spelling := _time_in(fields)):
                    fields["created_at"] = with_iso_day(spelling, date_orders())
                post = parse_post(fields)
            except BadPostError as error:
                on_broken(path, BrokenRow(row.line, str(error)))
            else:
                yield post


def _time_in(fields: dict[str, Any]) -> str:
    return str(fields.get("created_at")).strip()


def _date_orders(path: Path) -> Orders:
    if not path.is_file():  # a pipe cannot be read twice
        return ANY_ORDER
    return common_orders(_time_in(_renamed(row.cells)) for row in read_rows(path) if isinstance(row, Row))


@lru_cache(maxsize=256)
def _field_of_column(columns: tuple[str, ...]) -> dict[str, str]:
    by_key = {column_key(column): column for column in reversed(columns)}
    fields = {}
    for field, candidates in _COLUMNS_OF_FIELD.items():
        if found := [by_key[key] for key in candidates if key in by_key]:
            fields[field if field in columns else found[0]] = field
    return fields


def _renamed(cells: dict[str, Any]) -> dict[str, Any]:
    field_of = _field_of_column(tuple(cells))
    fields = {field_of.get(column, column): cell for column, cell in cells.items()}
    if fields.get("full_text") and str(fields["full_text"]) not in _MISSING:  # beside it, `text` is cut short
        fields["text"] = fields.pop("full_text")
    return fields


def _table_fields(cells: dict[str, Any]) -> dict[str, Any]:
    fields = _renamed(cells)
    for name in ("id", "created_at", "lang", "repost_of"):
        if fields.get(name) in _MISSING:
            del fields[name]
    for name in ("id", "repost_of"):
        if _ROUNDED_ID.fullmatch(fields.get(name, "")):  # different tweets would share it
            fields[f"rounded_{name}"] = fields.pop(name)
    meta = {
        name.removeprefix(META_PREFIX): fields.pop(name) for name in cells if name.startswith(META_PREFIX)
    }
    if (cell := fields.get("meta", "")).startswith("{"):
        meta |= parse_json(cell.encode(errors="surrogateescape"), "meta")
    elif cell:
        meta["meta"] = cell
    return fields | {"meta": meta}
