"""An entry of the input stream, as the posts to label and the ones to refuse."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from vaxlabel_shared.records import (
    MAX_BATCH_BYTES,
    BadPostError,
    Post,
    check_batch_size,
    parse_json,
    parse_post,
)

Fields = dict[bytes, bytes]

# How a rejection's input was sent: as the fields of an entry, or as an item of a batch.
AS_FIELDS, IN_BATCH = "fields", "batch"

_BATCH = b"batch"
_TOO_LARGE = f"the entry is over the limit of {MAX_BATCH_BYTES:,} bytes; send smaller batches"


class Rejection(NamedTuple):
    place: int | None  # None when the entry as a whole is unreadable
    reason: str
    input: bytes
    form: str


@dataclass(slots=True)
class Entry:
    id: bytes
    posts: list[Post]
    rejections: list[Rejection]
    originals: list[Any]
    """Every post as it was sent, refused or not."""
    form: str

    def places(self) -> list[int]:
        """Of `posts` among `originals`."""
        refused = {rejection.place for rejection in self.rejections}
        return [place for place in range(len(self.originals)) if place not in refused]

    def refuse(self, place: int, reason: str) -> None:
        """Take back a post that had been accepted."""
        del self.posts[self.places().index(place)]
        self.rejections.append(Rejection(place, reason, _as_json(self.originals[place]), self.form))


def id_parts(entry_id: bytes) -> tuple[int, int]:
    """The entry's time in milliseconds, and its place within that millisecond."""
    milliseconds, _, sequence = entry_id.partition(b"-")
    return int(milliseconds), int(sequence)


def parse_entry(entry_id: bytes, fields: Fields) -> Entry:
    """Never raises, since the entry would come back and stop every Consumer in turn."""
    if not fields:  # take.lua has held them back
        return _unreadable(entry_id, _TOO_LARGE, b"")
    if _BATCH not in fields:
        entry, parse = Entry(entry_id, [], [], [_decoded(fields)], AS_FIELDS), _parse_fields
    else:
        try:
            entry, parse = Entry(entry_id, [], [], _parse_batch(fields), IN_BATCH), parse_post
        except Exception as error:
            return _unreadable(entry_id, _reason(error), _as_json(_decoded(fields)))
    for place, original in enumerate(entry.originals):
        try:
            entry.posts.append(parse(original))
        except Exception as error:
            entry.rejections.append(Rejection(place, _reason(error), _as_json(original), entry.form))
    return entry


def read_rejection(fields: Fields) -> dict[str, Any]:
    """An entry of the rejected stream, as plain data."""
    row = {name: _escaped(value).decode() for name, value in _decoded(fields).items()}
    return row | {"index": int(row["index"]) if row["index"] else None}


def fields_to_resend(rejection: dict[str, Any]) -> Fields:
    if rejection.get("form") != AS_FIELDS:
        return {_BATCH: f"[{rejection['input']}]".encode()}
    return {_encoded(name): _encoded(value) for name, value in json.loads(rejection["input"]).items()}


def _parse_fields(fields: Any) -> Post:
    if "meta" in fields:
        fields = fields | {"meta": parse_json(_encoded(fields["meta"] or "{}"), "meta")}
    return parse_post(fields)


def _parse_batch(fields: Fields) -> list[Any]:
    if b"text" in fields:
        raise BadPostError("the entry has both text and batch; send one or the other")
    batch = parse_json(fields[_BATCH], "batch")
    if not isinstance(batch, list):
        raise BadPostError('batch: expected a JSON array, such as [{"text": "..."}]')
    check_batch_size(batch)
    return batch


def _unreadable(entry_id: bytes, reason: str, original: bytes) -> Entry:
    return Entry(entry_id, [], [Rejection(None, reason, original, AS_FIELDS)], [], AS_FIELDS)


def _reason(error: Exception) -> str:
    reason = str(error) if isinstance(error, BadPostError) else f"vaxlabel could not read this: {error!r}"
    return _escaped(reason).decode()


def _decoded(fields: Fields) -> dict[str, str]:
    return {
        name.decode("utf-8", "surrogateescape"): value.decode("utf-8", "surrogateescape")
        for name, value in fields.items()
    }


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _escaped(text: str) -> bytes:
    r"""Invalid bytes survive as \udcXX escapes, so nothing of a refused post is lost."""
    return text.encode(errors="backslashreplace")


def _as_json(original: Any) -> bytes:
    return _escaped(json.dumps(original, ensure_ascii=False))
