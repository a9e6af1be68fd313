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
    """Never raises, since the entry would come back and stop every Consumer in turn."""
    entry = Entry(entry_id)
    if BATCH_FIELD not in fields:
        try:
            meta = parse_json(fields.get(b"meta") or b"{}", "meta")
            entry.posts.append(parse_post(_decoded(fields) | {"meta": meta}))
        except Exception as error:
            entry.rejections.append(_rejection(0, error, _decoded(fields)))
        return entry
    try:
        batch = _parse_batch(fields)
    except Exception as error:
        return Entry(entry_id, rejections=[_rejection(None, error, _decoded(fields))])
    for place, item in enumerate(batch):
        try:
            entry.posts.append(parse_post(item))
        except Exception as error:
            entry.rejections.append(_rejection(place, error, item))
    return entry


def _parse_batch(fields: dict[bytes, bytes]) -> list[Any]:
    if b"text" in fields:
        raise BadPostError("the entry has both text and batch; send one or the other")
    batch = parse_json(fields[BATCH_FIELD], "batch")
    if not isinstance(batch, list):
        raise BadPostError('batch: expected a JSON array, such as [{"text": "..."}]')
    check_batch_size(batch)
    return batch


def _decoded(fields: dict[bytes, bytes]) -> dict[str, str]:
    return {
        name.decode(errors="surrogateescape"): value.decode(errors="surrogateescape")
        for name, value in fields.items()
    }


def _rejection(place: int | None, error: Exception, original: Any) -> Rejection:
    reason = str(error) if isinstance(error, BadPostError) else f"vaxlabel could not read this: {error!r}"
    # Invalid bytes survive as \udcXX escapes, so nothing of a refused post is lost.
    return Rejection(
        place, reason, json.dumps(original, ensure_ascii=False).encode(errors="backslashreplace")
    )
