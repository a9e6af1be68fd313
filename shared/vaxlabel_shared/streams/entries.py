"""An entry of the input stream, as the posts to label and the ones to refuse."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vaxlabel_shared.records import BadPostError, Post, check_batch_size, parse_json, parse_post

BATCH_FIELD = b"batch"


class Rejection(NamedTuple):
    place: int | None  # None when the entry as a whole is unreadable
    reason: str
    input: bytes


@dataclass
class Entry:
    id: bytes
    posts: list[Post] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


def parse_entry(entry_id: bytes, fields: dict[bytes, bytes]) -> Entry:
    entry = Entry(entry_id)
    if BATCH_FIELD not in fields:
        plain = {_text(name): _text(value) for name, value in fields.items()}
        try:
            meta = parse_json(fields.get(b"meta") or b"{}", "meta")
            entry.posts.append(parse_post(plain | {"meta": meta}))
        except BadPostError as error:
            entry.rejections.append(Rejection(0, str(error), _as_json(plain)))
        return entry
    try:
        batch = _parse_batch(fields)
    except BadPostError as error:
        whole = {_text(name): _text(value) for name, value in fields.items()}
        entry.rejections.append(Rejection(None, str(error), _as_json(whole)))
        return entry
    for place, item in enumerate(batch):
        try:
            entry.posts.append(parse_post(item))
        except BadPostError as error:
            entry.rejections.append(Rejection(place, str(error), _as_json(item)))
    return entry


def _parse_batch(fields: dict[bytes, bytes]) -> list[Any]:
    if b"text" in fields:
        raise BadPostError("the entry has both text and batch; send one or the other")
    batch = parse_json(fields[BATCH_FIELD], "batch")
    if not isinstance(batch, list):
        raise BadPostError('batch: expected a JSON array, such as [{"text": "..."}]')
    check_batch_size(batch)
    return batch


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


def _as_json(value: Any) -> bytes:
    """Invalid bytes survive as \\udcXX escapes, so nothing of a refused post is lost."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
