"""Posts as Python callers give them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol

from vaxlabel_shared.records import BadPostError, Post, parse_post

PostLike = str | Mapping[str, Any]


class Frame(Protocol):
    """A pandas or Polars data frame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


def is_frame(given: object, text_column: str | None) -> bool:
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


def _parsed(items: Iterable[Any]) -> Iterator[Post]:
    for index, item in enumerate(items):
        with naming(f"post {index}"):
            if not isinstance(item, str | Mapping):
                raise BadPostError(f"expected a string or a dictionary, not {type(item).__name__}")
            post = parse_post({"text": item} if isinstance(item, str) else item)
        yield post


@contextmanager
def posts_of(given: PostLike | Iterable[PostLike]) -> Iterator[Iterable[Post]]:
    """A collection is checked whole before any of it is used.

    A lazy source cannot be, nor can it be read again. So its posts end where it fails, and the
    failure is raised only after the block has dealt with those before it.
    """
    if isinstance(given, Collection):
        yield list(_parsed([given] if isinstance(given, str | Mapping) else given))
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
