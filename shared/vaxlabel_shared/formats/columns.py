"""Which column holds which field of a post, and what spreadsheets and data frames do to their values."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from vaxlabel_shared.dates import is_time
from vaxlabel_shared.formats.row import column_key
from vaxlabel_shared.formats.spreadsheet import FORMULA_ERRORS, MARK_OF_RESULTS
from vaxlabel_shared.formats.table import META_PREFIX
from vaxlabel_shared.records import BadPostError, Post, Result, parse_json

TEXT_COLUMNS = (
    *("text", "full_text", "tweet", "content", "sentence", "本文", "rawcontent", "fulltext", "tweet_text"),
    *("tweettext", "post_text", "body", "message", "post", "comment"),
    *("テキスト", "ツイート", "ツイート本文", "投稿内容"),
)
ROUNDED_ID, UNREAD_DATE = "rounded_id", "unread_date"

# Each in order of preference.
_COLUMNS_OF_FIELD = {
    "text": TEXT_COLUMNS,
    "id": ("id_str", "id", "tweet_id", "tweetid", "status_id", "post_id", "ツイートid"),
    "created_at": (
        *("created_at", "createdat", "datetime", "date_time", "date", "timestamp", "created", "created_utc"),
        *("posted_at", "tweet_date", "投稿日時", "日時", "投稿日", "日付"),
    ),
    "lang": ("lang", "language"),
    "repost_of": (
        *("repost_of", "referenced_tweets.retweeted.id", "retweeted_status.id_str", "retweeted_status.id"),
        *("retweeted_status_id", "retweet_status_id"),
    ),
    "meta": ("meta",),
}
# Beside one of these, `text` is cut short. The dotted ones are tweets as pandas flattens them.
_WHOLE_TEXT_COLUMNS = (
    *("retweeted_status.extended_tweet.full_text", "retweeted_status.full_text", "retweeted_status.text"),
    *("extended_tweet.full_text", "note_tweet.text", "full_text", "fulltext"),
)
_CLOCK_COLUMNS = ("time", "時刻", "時間", "投稿時刻", "投稿時間")
_LABEL_COLUMNS = re.compile(
    "|".join([*Result.model_fields.keys() - Post.model_fields, r"\w+_model|(stance|score|writer|reader)_.+"])
)
# How R, pandas, databases and Excel spell an empty cell.
MISSING = frozenset({"", "NA", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", "N/A", "#N/A", "\\N"})
_CLOCK = re.compile(r"\d\d?:\d\d")
# R writes row 100000 as 1e+05.
_ROUND_NUMBER = re.compile(r"\de\+0\d")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+|\d{16,}\.0+")
# As a float, between spaces, and as people protect it from Excel.
_DRESSED_ID = re.compile(r"(\d+)(?:\.0+)?|=\"(\d+)\"|'(\d+)")


class Columns(NamedTuple):
    """The names that a user gave. None is the usual names, and an empty name is no column."""

    text: str | None = None
    id: str | None = None
    created_at: str | None = None

    @property
    def text_keys(self) -> tuple[str, ...]:
        return (column_key(self.text),) if self.text else TEXT_COLUMNS


_USUAL = Columns()


class _Layout(NamedTuple):
    column_of: dict[str, str]
    whole_texts: list[str]
    clock: str | None
    used: list[str]
    spread_meta: list[str]
    date_is_guessed: bool


def post_fields(cells: Mapping[str, Any], columns: Columns = _USUAL) -> dict[str, Any]:
    """A row as the fields that `parse_post` takes, with every other column in `meta`."""
    layout = _layout(tuple(cells), columns)
    fields = {}
    for field, column in layout.column_of.items():
        cell = cells[column]
        if field == "text" or not _is_missing(cell):
            fields[field] = cell
    for column in layout.whole_texts:
        if not _is_missing(cells[column]):
            fields["text"] = cells[column]
            break
    if layout.clock and "created_at" in fields:
        fields["created_at"] = _with_clock(str(fields["created_at"]), str(cells[layout.clock]))
    if fields.get("text") in FORMULA_ERRORS:
        raise BadPostError(f"text: a spreadsheet took it for a formula, and saved {fields['text']} instead")
    if isinstance(fields.get("text"), dict):
        raise BadPostError('text: is an object, not a string; from pandas, save with orient="records"')
    meta = dict(cells)
    for name in layout.used:
        del meta[name]
    for name in layout.spread_meta:
        if cells[name] not in ("", None):
            meta[name.removeprefix(META_PREFIX)] = cells[name]
    for name in ("id", "repost_of"):
        cell = fields.get(name)
        if not isinstance(cell, (str, float)) or str(cell).isdigit():
            continue
        spelling = str(cell).strip()
        if _ROUND_NUMBER.fullmatch(spelling):
            fields[name] = f"{float(spelling):.0f}"
        elif _ROUNDED.fullmatch(spelling):  # different tweets would share it
            meta[f"rounded_{name}"] = str(fields.pop(name))
        elif dressed := _DRESSED_ID.fullmatch(spelling):
            fields[name] = "".join(dressed.groups(""))
    # A column named `date` may hold anything, and a guess of ours must not cost the user a post.
    if layout.date_is_guessed and "created_at" in fields and not is_time(str(fields["created_at"])):
        meta[UNREAD_DATE] = fields.pop("created_at")
    if "meta" in fields:
        meta |= _as_meta(fields["meta"])
    fields["meta"] = meta
    return fields


def _with_clock(day: str, clock: str) -> str:
    """Many tables have the day in one column and the time in another."""
    both = f"{day.removesuffix(' 00:00:00')} {clock}"
    return both if _CLOCK.match(clock) and is_time(both) else day


def _is_missing(cell: Any) -> bool:
    return cell in MISSING if isinstance(cell, str) else cell is None or cell != cell


def _as_meta(cell: Any) -> dict[str, Any]:
    if isinstance(cell, str) and cell.startswith(('{"', "{}")):
        cell = parse_json(cell.encode(errors="surrogatepass"), "meta")
    return cell if isinstance(cell, dict) else {"meta": cell}


def column_of_field(names: Sequence[str], columns: Columns = _USUAL) -> dict[str, str]:
    """Which of these names holds `text`, `id` and so on, for the fields that have a column."""
    by_key = {column_key(name): name for name in reversed(names)}
    column_of = {}
    for field, usual in _COLUMNS_OF_FIELD.items():
        given = getattr(columns, field, None)
        candidates = usual if given is None else [column_key(given)] * bool(given)
        if given and given in names:  # as it was typed, since `Text` may stand beside `text`
            column_of[field] = given
        elif key := next((key for key in candidates if key in by_key), None):
            column_of[field] = key if key in names else by_key[key]
        elif given:
            raise BadPostError(f"{given}: there is no such column")
    return column_of


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...], columns: Columns) -> _Layout:
    by_key, column_of = {column_key(name): name for name in names}, column_of_field(names, columns)
    whole_texts = [by_key[key] for key in _WHOLE_TEXT_COLUMNS if key in by_key and not columns.text]
    clock = next((by_key[key] for key in _CLOCK_COLUMNS if key in by_key), None)
    used = {*column_of.values(), *whole_texts}
    if by_key.get("id_str") in used:
        used.add("id")  # the same id, as a number
    if MARK_OF_RESULTS in names or {"models", "concern_scores"} <= set(names):  # labels are made afresh
        used.update(name for name in names if _LABEL_COLUMNS.fullmatch(name))
    spread_meta = [name for name in names if name.startswith(META_PREFIX) and name not in used]
    used.update(spread_meta)
    guessed = not columns.created_at and column_key(column_of.get("created_at", "")) != "created_at"
    clock = clock if guessed or columns.created_at else None
    return _Layout(column_of, whole_texts, clock, [*used.intersection(names)], spread_meta, guessed)
