"""Posts from users' files, with each row that is not one reported rather than dropped."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from vaxlabel_shared.formats.rows import TEXT_COLUMNS, BrokenRow, column_key, is_table, read_rows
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


def read_posts(paths: Iterable[Path], on_broken: Callable[[Path, BrokenRow], None]) -> Iterator[Post]:
    for path in paths:
        from_table = is_table(path)
        for row in read_rows(path):
            if isinstance(row, BrokenRow):
                on_broken(path, row)
                continue
            try:
                post = parse_post(_post_fields(row.cells, from_table))
            except BadPostError as error:
                on_broken(path, BrokenRow(row.line, str(error)))
            else:
                yield post


@lru_cache(maxsize=256)
def _field_of_column(columns: tuple[str, ...]) -> dict[str, str]:
    by_key = {column_key(column): column for column in reversed(columns)}
    fields = {}
    for field, candidates in _COLUMNS_OF_FIELD.items():
        if found := [by_key[key] for key in candidates if key in by_key]:
            fields[field if field in columns else found[0]] = field
    return fields


def _post_fields(cells: dict[str, Any], from_table: bool) -> dict[str, Any]:
    field_of = _field_of_column(tuple(cells))
    fields = {field_of.get(column, column): cell for column, cell in cells.items()}
    if not from_table:
        return fields
    meta = {
        name.removeprefix(META_PREFIX): fields.pop(name) for name in cells if name.startswith(META_PREFIX)
    }
    if (cell := fields.get("meta", "")).startswith("{"):
        meta |= parse_json(cell.encode(errors="surrogateescape"), "meta")
    elif cell:
        meta["meta"] = cell
    return fields | {"meta": meta}
