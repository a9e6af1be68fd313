"""Data frames in and out. Narwhals speaks to pandas and Polars without importing either."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import orjson

from vaxlabel.inputs import Frame, naming
from vaxlabel_shared.formats.columns import Columns, column_of_field, post_fields
from vaxlabel_shared.formats.table import META_PREFIX, POST_COLUMNS, to_row
from vaxlabel_shared.records import BadPostError, Post, ResultData, parse_post

Fields = dict[str, Any]

_SLICE_ROWS = 10_000
_TEXT_LABELS = ("lang", "stance", "concern_model", "emotion_model")
_NOT_LABELS = {*POST_COLUMNS, "meta"} - {"lang"}


def _wrapped(frame: Frame) -> nw.DataFrame[Any]:
    native: Any = frame
    wrapped = nw.from_native(native)
    if not isinstance(wrapped, nw.DataFrame):
        raise TypeError("this data frame is lazy; collect it first")
    return wrapped


def _rows(frame: nw.DataFrame[Any]) -> Iterator[Fields]:
    """With None for each library's missing values."""
    names = [str(name) for name in frame.columns]
    for start in range(0, len(frame), _SLICE_ROWS):
        columns = (
            [
                None if null else cell
                for cell, null in zip(each.to_list(), each.is_null().to_list(), strict=True)
            ]
            for each in frame[start : start + _SLICE_ROWS].iter_columns()
        )
        yield from (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


def text_and_language(fields: Fields) -> Fields:
    """All that the models need, so that an odd date or id cannot stop a frame from being labelled."""
    language = fields.get("lang")
    return {"text": fields["text"], "lang": language if isinstance(language, str) else None}


def as_json(fields: Fields) -> Fields:
    try:
        plain: Fields = orjson.loads(orjson.dumps(fields, default=str, option=orjson.OPT_SERIALIZE_NUMPY))
    except TypeError as error:
        raise BadPostError(f"a cell cannot be stored as JSON: {error}") from None
    return plain


def frame_posts(
    frame: Frame, text_column: str | None, prepare: Callable[[Fields], Fields]
) -> list[Post | None]:
    """One for each row: None where it has no text."""
    table, columns = _wrapped(frame), Columns(text=text_column)
    if "text" not in column_of_field([str(name) for name in table.columns], columns):
        raise BadPostError('the data frame has no column such as `text`; name one with text_column="..."')
    posts: list[Post | None] = []
    for number, cells in enumerate(_rows(table)):
        with naming(f"row {number}"):
            fields = post_fields(cells, columns)
            text = fields["text"]
            if isinstance(text, int | float):  # a post such as "2021", as a spreadsheet reader gives it
                text = str(text) if text == text else None
            is_blank = text is None or (isinstance(text, str) and not text.strip())
            posts.append(None if is_blank else parse_post(prepare(fields | {"text": text})))
    return posts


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
