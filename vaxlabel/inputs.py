"""Posts as Python callers give them."""

from collections.abc import Iterable, Mapping
from typing import Any

from vaxlabel_shared.records import Post, parse_posts

PostLike = str | Mapping[str, Any]


def as_posts(given: PostLike | Iterable[PostLike]) -> list[Post]:
    """All are checked before any is used, so a bad one never leaves a job half done."""
    if hasattr(given, "columns"):
        # Iterating a data frame gives its column names, which would be labelled as posts.
        raise TypeError("pass a data frame's text column, or its rows as dictionaries")
    items = [given] if isinstance(given, str | Mapping) else given
    return parse_posts({"text": item} if isinstance(item, str) else item for item in items)
