"""The one flat layout that results have in CSV, xlsx, Parquet and data frames."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import orjson

from vaxlabel_shared.labels import CONCERNS, EMOTIONS, PERSPECTIVES, STANCES, TASKS, Task
from vaxlabel_shared.records import ResultData

Row = dict[str, Any]
# For each column, in order, the types of the values in it.
Columns = dict[str, set[type]]

META_PREFIX = "meta."
RECEIVED_AT = "received_at"

POST_COLUMNS = ("id", "text", "created_at", "lang", "repost_of")
_COPIED_COLUMNS = (*POST_COLUMNS, "stance", "concerns")
FIRST_COLUMNS = (*_COPIED_COLUMNS, *(f"{task}_model" for task in TASKS))
SHIPPED_SCORE_COLUMNS: dict[Task, list[str]] = {
    "concern": [*(f"stance_{each}" for each in STANCES), *(f"score_{each}" for each in CONCERNS)],
    "emotion": [f"{perspective}_{each}" for perspective in PERSPECTIVES for each in EMOTIONS],
}

# Posts choose the names in `meta`, and could otherwise make a table as wide as it is long.
_MOST_META_COLUMNS = 200
_LONGEST_META_NAME = 200


def to_row(result: ResultData) -> Row:
    row = {column: result[column] for column in _COPIED_COLUMNS}
    row |= {f"{task}_model": model for task, model in result["models"].items()}
    scores = {
        "stance": result["stance_scores"],
        "score": result["concern_scores"],
        **(result["emotions"] or {}),
    }
    for prefix, by_label in scores.items():
        row |= {f"{prefix}_{label}": score for label, score in (by_label or {}).items()}
    if RECEIVED_AT in result:
        row[RECEIVED_AT] = result[RECEIVED_AT]
    row["meta"] = result["meta"]
    return row


def from_row(row: Mapping[str, Any]) -> ResultData:
    """The result that a row of a Parquet file was made from."""
    scores: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for column, cell in row.items():
        if isinstance(cell, float) and not column.startswith(META_PREFIX):
            prefix, _, label = column.partition("_")
            scores[prefix][label] = cell
    return {
        **{column: row[column] for column in POST_COLUMNS},
        "meta": orjson.loads(row["meta"]),
        "stance": row["stance"],
        "stance_scores": scores.pop("stance", None),
        "concerns": row["concerns"],
        "concern_scores": scores.pop("score", None),
        "emotions": dict(scores) or None,
        "models": {task: row[f"{task}_model"] for task in TASKS},
    }


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, int) and abs(value) >= 10**15:  # an id, which a spreadsheet or a float would round
        return str(value)
    return as_text(value) if isinstance(value, dict | list | tuple) else value


def spread_rows(results: Iterable[ResultData], *, whole_meta: bool = False) -> Iterator[Row]:
    """Rows with a column for each name in `meta`. `meta` itself is JSON: all of it, or what got no column."""
    names: set[str] = set()
    for row in map(to_row, results):
        meta, others = row.pop("meta"), {}
        for name, value in meta.items():
            if len(names) < _MOST_META_COLUMNS and len(name) <= _LONGEST_META_NAME:
                names.add(name)
            if name in names:
                row[META_PREFIX + name] = _plain(value)
            else:
                others[name] = value
        if whole_meta or others:
            row["meta"] = as_text(meta if whole_meta else others)
        yield row


def _place(column: str) -> tuple[bool, ...]:
    """Whichever post comes first, the concern model's columns come before the emotions, and `meta` last."""
    return (
        column not in FIRST_COLUMNS,
        column.startswith("meta"),
        column == RECEIVED_AT,
        not column.startswith(("stance_", "score_")) and column not in FIRST_COLUMNS,
    )


@contextmanager
def spooled(rows: Iterable[Row], always: Iterable[str] = ()) -> Iterator[tuple[Columns, Iterator[bytes]]]:
    """The columns, and the rows as JSON. Any row may bring a new column, so rows wait on disk."""
    columns: Columns = defaultdict(set, {column: set() for column in (*FIRST_COLUMNS, *always)})
    with tempfile.TemporaryFile() as spool:
        for row in rows:
            for column, cell in row.items():
                columns[column].add(type(cell))
            spool.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        spool.seek(0)
        yield {column: columns[column] - {type(None)} for column in sorted(columns, key=_place)}, iter(spool)
