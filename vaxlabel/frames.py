"""Data frames in and out. Narwhals speaks to pandas and Polars without importing either."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.exceptions import DuplicateError

from vaxlabel.inputs import Frame, naming, plain
from vaxlabel_shared.dates import ANY_ORDER
from vaxlabel_shared.formats.columns import Columns, column_of_field, post_fields
from vaxlabel_shared.formats.date_order import Draft, with_iso_dates
from vaxlabel_shared.formats.row import BrokenRow
from vaxlabel_shared.formats.spreadsheet import FORMULA_ERRORS
from vaxlabel_shared.formats.table import META_PREFIX, POST_COLUMNS, to_row
from vaxlabel_shared.records import BadPostError, Post, ResultData, parse_post

_SLICE_ROWS = 10_000
_TEXT_LABELS = ("lang", "stance", "concern_model", "emotion_model")
_NOT_LABELS = {*POST_COLUMNS, "meta"} - {"lang"}

_log = logging.getLogger(__name__)


def _wrapped(frame: Any) -> nw.DataFrame[Any]:
    try:
        table = nw.from_native(frame)
    except DuplicateError as error:
        raise BadPostError(f"the data frame repeats a column's name. {error}") from None
    if not isinstance(table, nw.DataFrame):
        raise TypeError("this data frame is lazy; collect it first")
    return table


def _with_named_index(frame: Any) -> Any:
    """Ids and dates are often the index of a pandas frame."""
    if nw.dependencies.is_pandas_like_dataframe(frame):
        names = [name for name in frame.index.names if name is not None and name not in frame.columns]
        return frame.reset_index(names) if names else frame
    return frame


def _rows(table: nw.DataFrame[Any]) -> Iterator[dict[str, Any]]:
    names = [str(name) for name in table.columns]
    for start in range(0, len(table), _SLICE_ROWS):
        columns = (map(plain, each.to_list()) for each in table[start : start + _SLICE_ROWS].iter_columns())
        yield from (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


def _drafts(table: nw.DataFrame[Any], columns: Columns, *, with_meta: bool) -> Iterator[Draft]:
    """Of the rows that have text."""
    column_of = column_of_field([str(name) for name in table.columns], columns)
    if "text" not in column_of:
        raise BadPostError('the data frame has no column such as `text`; name one with text_column="..."')
    spoilt = 0
    for number, cells in enumerate(_rows(table)):
        if cells[column_of["text"]] in FORMULA_ERRORS:
            spoilt += 1
            continue
        if "meta" in column_of and not with_meta:
            cells[column_of["meta"]] = None
        with naming(f"row {number}"):
            fields = post_fields(cells, columns)
        if isinstance(fields["text"], int | float):  # a post such as "2021", as a spreadsheet reader gives it
            fields["text"] = str(fields["text"])
        if fields["text"] is not None and str(fields["text"]).strip():
            yield Draft(number, "", fields)
    if spoilt:
        _log.warning("Rows whose text is a spreadsheet's error, such as #NAME?: %s", f"{spoilt:,}")


def posts_to_label(frame: Frame, text_column: object) -> list[Post | None]:
    """One for each row: None where it has no text. No odd date or id matters, since the models need none."""
    table = _wrapped(frame)
    posts: list[Post | None] = [None] * len(table)
    columns = Columns(_name(text_column), id="", created_at="")
    for draft in _drafts(table, columns, with_meta=False):
        tag = draft.fields.get("lang")
        tags = [each for each in (tag if isinstance(tag, list) else [tag]) if isinstance(each, str)]
        with naming(f"row {draft.line}"):
            posts[draft.line] = parse_post({"text": draft.fields["text"], "lang": tags})
    return posts


def posts_to_push(frame: Frame, text_column: object) -> list[Post]:
    """The rows that have text, with all of their columns."""
    table, posts = _wrapped(_with_named_index(frame)), []
    drafts = _drafts(table, Columns(_name(text_column)), with_meta=True)
    for draft in with_iso_dates(drafts, ANY_ORDER, may_wait=True):
        with naming(f"row {draft.line}"):
            if isinstance(draft, BrokenRow):
                raise BadPostError(draft.reason.removesuffix(", or give --date-order"))
            posts.append(parse_post(draft.fields))
    if left_out := len(table) - len(posts):
        _log.warning("Rows that have no text were left out: %s", f"{left_out:,}")
    return posts


def _name(column: object) -> str | None:
    """pandas numbers the columns of a table that has no header."""
    return None if column is None else str(column)


def with_labels(frame: Frame, results: Iterable[ResultData | None], score_columns: Iterable[str]) -> Any:
    """A copy of the frame with the labels as further columns. `score_columns` are there even if empty."""
    table = _wrapped(frame)
    names = ("lang", "stance", "concerns", "concern_model", "emotion_model", *score_columns)
    labels: dict[str, list[Any]] = {name: [None] * len(table) for name in names}
    for number, result in enumerate(results):
        for name, cell in (to_row(result) if result else {}).items():
            if name not in _NOT_LABELS:
                if name not in labels:
                    labels[name] = [None] * len(table)
                labels[name][number] = cell
    # pandas has no list type of its own, and cannot read Arrow's back from the Parquet files it writes.
    lists = nw.Object() if table.implementation.is_pandas_like() else nw.List(nw.String())
    types = dict.fromkeys(_TEXT_LABELS, nw.String()) | {"concerns": lists}
    added = (
        nw.new_series(name, cells, types.get(name, nw.Float64()), backend=table.implementation)
        for name, cells in labels.items()
    )
    moved = {name: _free_name(name, table.columns) for name in table.columns if name in labels}
    return table.rename(moved).with_columns(*added).to_native()


def _free_name(name: str, taken: list[str]) -> str:
    """The user's own `stance` or `lang` is kept, under the name that it would have in a file of results."""
    return _free_name(META_PREFIX + name, taken) if name in taken else name
