"""Posts as Python callers give them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, cast

import orjson

from vaxlabel_shared.records import BadPostError, Post, parse_post

PostLike = str | Mapping[str, Any]

_JSON_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_PASSTHROUGH_DATETIME


class Frame(Protocol):
    """A pandas or Polars data frame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, int]: ...  # rules out a Series, whose stubs allow any attribute


def is_frame(given: object, text_column: object) -> bool:
    if hasattr(type(given), "columns"):
        return True
    if text_column is not None:
        raise TypeError("text_column is for data frames")
    return False


@contextmanager
def naming(place: str) -> Iterator[None]:
    try:
        yield
    except BadPostError as error:
        raise BadPostError(f"{place}: {error}") from None


def is_one_post(given: object) -> bool:
    """Also what is no post at all, such as None, so that it is refused at once."""
    return isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)


def plain(value: Any) -> Any:
    """As JSON would hold it, with None for NaN, NaT and NA."""
    if value is None or type(value) in (str, int, bool):
        return value
    try:
        return orjson.loads(orjson.dumps(value, _nearest_plain, _JSON_OPTIONS))
    except TypeError:  # `parse_post` will say why
        return value


def _nearest_plain(value: Any) -> Any:
    # NumPy's times would become counts of nanoseconds.
    if hasattr(value, "dtype") and value.dtype.kind not in "mM":
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Collection):
        return dict(value) if isinstance(value, Mapping) else list(value)
    return None if str(value) in ("NaT", "<NA>") else str(value)


def _parse(item: Any) -> Post:
    if isinstance(item, str):
        return parse_post({"text": item})
    if isinstance(item, Mapping):
        return parse_post({str(name): cell if name == "text" else plain(cell) for name, cell in item.items()})
    if plain(item) is None:
        raise BadPostError("is missing")
    raise BadPostError(f"expected a string or a dictionary, not {type(item).__name__}")


def _parsed(items: Iterable[Any]) -> Iterator[Post]:
    for index, item in enumerate(items):
        with naming(f"post {index}"):
            post = _parse(item)
        yield post


@contextmanager
def posts_of(given: PostLike | Iterable[PostLike]) -> Iterator[Iterable[Post]]:
    """A collection is checked whole before any of it is used.

    A lazy source cannot be, nor can it be read again. So its posts end where it fails, and the
    failure is raised only after the block has dealt with those before it.
    """
    if is_one_post(given):
        given = [cast(PostLike, given)]
    elif hasattr(given, "keys") and "text" in given:  # each of its cells would become a post
        raise BadPostError("this is one row of a data frame; give the whole frame, or `row.to_dict()`")
    if isinstance(given, Collection):
        yield list(_parsed(given))
        return
    failures: list[Exception] = []

    def until_failure() -> Iterator[Post]:
        try:
            yield from _parsed(given)
        except Exception as error:
            failures.append(error)

    yield until_failure()
    if failures:
        raise failures[0]
