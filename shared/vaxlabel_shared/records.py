"""A post as it comes in and a result as it goes out, through every interface."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from vaxlabel_shared.dates import iso_time
from vaxlabel_shared.errors import VaxlabelError, describe

MAX_TEXT_CHARACTERS = 100_000
MAX_META_BYTES = 1_000_000
MAX_META_DEPTH = 32
MAX_BATCH_POSTS = 10_000
MAX_BATCH_BYTES = 32_000_000
# Parsed, each takes up to 100 bytes, however few it took as JSON.
MAX_JSON_VALUES = 1_000_000

# A value follows each comma or opening bracket outside a string.
_TOO_MANY_VALUES = re.compile(
    rb'(?:(?:[^",[{]++|"(?:[^"\\]++|\\.)*+")*+[,[{]){%d}+' % MAX_JSON_VALUES, re.DOTALL
)

_CONTAINERS = (dict, list)
_SCALARS = frozenset({str, int, float, bool, type(None)})

# A Result as plain data. Results travel like this, since checking our own output would only cost time.
ResultData = dict[str, Any]


class BadPostError(VaxlabelError):
    """A post, or a batch of them, cannot be labelled. The message says what to change."""


class Post(BaseModel):
    id: str | None = None
    text: str = Field(max_length=MAX_TEXT_CHARACTERS, strict=True)
    created_at: str | None = None
    lang: str | list[str] | None = None
    repost_of: str | None = None
    meta: dict[str, Any] = Field(default_factory=dict)

    @field_validator("id", "repost_of", mode="before")
    @classmethod
    def _whole_id(cls, value: Any) -> Any:
        if type(value) is str:
            return value or None
        if isinstance(value, float):
            raise ValueError("a decimal number may have lost digits; send ids as strings")
        return str(value) if type(value) is int else value

    @field_validator("text")
    @classmethod
    def _not_blank(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return text

    @field_validator("created_at", mode="before")
    @classmethod
    def _iso_time(cls, value: Any) -> str | None:
        return None if value is None or not str(value).strip() else iso_time(str(value))

    @field_validator("meta")
    @classmethod
    def _within_limits(cls, meta: dict[str, Any]) -> dict[str, Any]:
        if _SCALARS.issuperset(map(type, meta.values())):
            return meta
        values: Iterable[Any] = meta.values()
        for _ in range(MAX_META_DEPTH):
            if not (nested := [value for value in values if isinstance(value, _CONTAINERS)]):
                return meta
            values = [
                value for each in nested for value in (each.values() if isinstance(each, dict) else each)
            ]
        raise ValueError(f"is nested more than {MAX_META_DEPTH} deep")


class Result(BaseModel):
    """A field is None where no model covers the post's language."""

    id: str | None
    text: str
    created_at: str | None
    lang: str
    repost_of: str | None
    meta: dict[str, Any]
    stance: str | None
    stance_scores: dict[str, float] | None
    concerns: list[str] | None
    concern_scores: dict[str, float] | None
    emotions: dict[str, dict[str, float]] | None
    models: dict[str, str | None]


_POST_FIELDS = frozenset(Post.model_fields)
_PLAIN_FIELDS = _POST_FIELDS - {"meta"}
_validate_post = TypeAdapter(Post).validator.validate_python
_DECODER = json.JSONDecoder(strict=False)


def parse_json(raw: bytes, what: str) -> Any:
    """Lenient on purpose: bad UTF-8 or a bare NUL in one post is no fault of its whole batch."""
    if len(raw) > MAX_BATCH_BYTES:
        raise BadPostError(f"{what} is over the limit of {MAX_BATCH_BYTES:,} bytes; send smaller batches")
    if len(raw) > MAX_JSON_VALUES and _TOO_MANY_VALUES.match(raw):
        raise BadPostError(
            f"{what} is over the limit of {MAX_JSON_VALUES:,} JSON values; send smaller batches"
        )
    try:
        return _DECODER.decode(raw.decode("utf-8-sig", errors="surrogateescape"))
    except RecursionError:
        raise BadPostError(f"{what} is nested too deeply") from None
    except ValueError as error:
        raise BadPostError(f"{what} is not JSON: {error}") from None


def parse_post(fields: Any) -> Post:
    """Fields that a post does not have travel in its `meta`."""
    # Runs for every post of a stream, so the usual one, with no meta, is spared all that concerns it.
    if type(fields) is not dict or not _PLAIN_FIELDS.issuperset(fields):
        fields = _with_meta(fields)
    try:
        post: Post = _validate_post(fields)
    except ValidationError as error:
        raise BadPostError(describe(error)) from None
    try:
        size = len(orjson.dumps((post.id, post.repost_of, post.lang, post.meta)))
    except TypeError as error:
        raise BadPostError(f"a field cannot be stored as UTF-8 JSON: {error}") from None
    if size > MAX_META_BYTES:
        raise BadPostError(f"the fields besides text are over the limit of {MAX_META_BYTES:,} bytes")
    return post


def _with_meta(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, Mapping):
        raise BadPostError('expected an object, such as {"text": "..."}')
    meta = fields.get("meta") or {}
    if not isinstance(meta, dict):
        raise BadPostError("meta: expected a JSON object")
    if fields.get("meta") is meta and _POST_FIELDS.issuperset(fields):
        return dict(fields)
    others = {name: value for name, value in fields.items() if name not in _POST_FIELDS}
    return {**fields, "meta": others | meta}


def parse_posts(items: Iterable[Any]) -> list[Post]:
    """For callers that wait for an answer: the first bad post refuses them all."""
    posts = []
    for index, item in enumerate(items):
        try:
            posts.append(parse_post(item))
        except BadPostError as error:
            raise BadPostError(f"post {index}: {error}") from None
    return posts


def check_batch_size(batch: list[Any]) -> None:
    if len(batch) > MAX_BATCH_POSTS:
        raise BadPostError(f"the batch has {len(batch):,} posts; the limit is {MAX_BATCH_POSTS:,}")
