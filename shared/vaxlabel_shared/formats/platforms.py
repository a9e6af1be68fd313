"""The posts in what Twitter, Bluesky, Mastodon and their collecting tools give.

Each record is told by its own shape, so a file may mix them.
"""

import html
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any

from vaxlabel_shared.formats.columns import Columns, post_fields
from vaxlabel_shared.formats.headers import is_header
from vaxlabel_shared.records import BadPostError, parse_json

Record = dict[str, Any]


class Skipped(StrEnum):
    NOT_A_POST = "Events skipped, since they are not posts"
    NO_TEXT = "Posts skipped, since they have only a picture or other media"


_PAGES = ("data", "statuses", "results", "tweets", "posts")
_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"}
_V2_MARKS = {"referenced_tweets", "public_metrics", "edit_history_tweet_ids", "note_tweet", "__twarc"}
# Fields that a post already has, in one spelling or another.
_TAKEN = frozenset(
    {"id", "id_str", "text", "full_text", "content", "rawContent", "renderedContent", "truncated"}
    | {"created_at", "date", "lang", "language", "_type"}
)
_SCALARS, _NESTED = {str, int, float, bool}, {dict, list}
_ONLY_LINKS = re.compile(r"(?:\s*https?://t\.co/\w+)++\s*")
_PARAGRAPH_END = re.compile(r"</(?:p|blockquote|ul|ol|pre|h\d)>\s*+(?=<[^/])")
_LINE_END = re.compile(r"<br ?/?>|</li>")
_TAG = re.compile(r"<[^<>]*>")


def unpacked(record: Record, columns: Columns) -> Iterable[tuple[Any, Record]]:
    """The items of a page, or else the record itself; each with the tweets that the page includes, by id."""
    for name in filter(record.__contains__, _PAGES):
        items = record[name]
        if type(items) in _NESTED and not _has_text(record, columns):
            includes = _dict(record.get("includes"))
            included = {
                f"{kind}{each.get('id')}": each
                for kind in ("tweets", "users")
                for each in _list(includes.get(kind))
                if isinstance(each, dict)
            }
            return ((item, included) for item in (items if isinstance(items, list) else [items]))
    return [(record, {})]


def fields_of(record: Any, included: Record, columns: Columns) -> Record | Skipped:
    """The fields that `parse_post` takes."""
    if not isinstance(record, dict):
        raise BadPostError('expected an object, such as {"text": "..."}')
    reader = _reader_of(record) or (_twitter_v2 if included else None)
    # Events have no text of their own, so a record with one only looks like them.
    if (columns.text or reader in (_jetstream, _mastodon_event, _notice)) and _has_text(record, columns):
        reader = None
    if not reader:
        return post_fields(record, columns)
    try:
        return reader(record, included)
    except KeyError as error:
        raise BadPostError(f"{error.args[0]}: is missing") from None
    except (TypeError, AttributeError):
        raise BadPostError("a field does not have the type that its platform gives it") from None


def _has_text(record: Record, columns: Columns) -> bool:
    return is_header(list(record), columns.text_keys)


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _dict(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def _reader_of(record: Record) -> Callable[[Record, Record], Record | Skipped] | None:
    if isinstance(record.get("referenced_tweets.retweeted.id"), str):
        return _twarc_csv
    if "event" in record and "payload" in record:
        return _mastodon_event
    if _NESTED.isdisjoint(map(type, record.values())):  # a table may have the same names, but no objects
        return None
    nested = {name for name, value in record.items() if type(value) in _NESTED}
    if "did" in record and "kind" in record:
        return _jetstream
    if "content" in record and nested & {"account", "reblog", "media_attachments"}:
        return _mastodon
    if "date" in record and nested & {"retweetedTweet", "user"} and record.keys() & {"rawContent", "content"}:
        return _snscrape
    if "tweet" in nested and "text" not in record:
        return _archived
    if nested & {"retweeted_status", "extended_tweet"} or (
        "id_str" in record and nested & {"user", "entities"}
    ):
        return _twitter_v1
    if "text" in record and (nested & _V2_MARKS or "media_keys" in _dict(record.get("attachments"))):
        return _twitter_v2
    is_notice = nested & _NOTICES or "errors" in nested or "result_count" in _dict(record.get("meta"))
    return _notice if is_notice else None


def _post(record: Record, text: str, has_media: Any, author: Any, **fields: Any) -> Record | Skipped:
    """Of the record's other fields the plain ones are kept. The nested ones are many times its size."""
    if not text.strip() or (has_media and _ONLY_LINKS.fullmatch(text)):
        return Skipped.NO_TEXT
    meta = {"author": author} if author else {}
    meta |= {name: value for name, value in record.items() if type(value) in _SCALARS and name not in _TAKEN}
    meta |= (record.get("public_metrics") or {}) | (record.get("meta") or {})
    usual = {"id": record.get("id"), "created_at": record.get("created_at"), "lang": record.get("lang")}
    return {**usual, **fields, "text": text, "meta": meta}


def _twitter_v1(tweet: Record, _: Record) -> Record | Skipped:
    original = tweet.get("retweeted_status")
    whole = (original or tweet).get("extended_tweet") or original or tweet
    return _post(
        tweet,
        whole["text"] if whole.get("full_text") is None else whole["full_text"],
        whole.get("extended_entities") or (whole.get("entities") or {}).get("media"),
        (tweet.get("user") or {}).get("screen_name"),
        id=tweet.get("id_str") or tweet.get("id"),
        repost_of=original and (original.get("id_str") or original["id"]),
    )


def _archived(record: Record, included: Record) -> Record | Skipped:
    return _twitter_v1(record["tweet"], included)


def _twitter_v2(tweet: Record, included: Record) -> Record | Skipped:
    retweeted = [each for each in tweet.get("referenced_tweets") or () if each["type"] == "retweeted"]
    repost_of = retweeted[0]["id"] if retweeted else None
    # twarc2 flattens the original into the reference. Without either, the cut text is all there is.
    candidates = (included.get(f"tweets{repost_of}", {}), *retweeted)
    whole = next((each for each in candidates if "text" in each), tweet)
    author = tweet.get("author") or included.get(f"users{tweet.get('author_id')}")
    return _post(
        tweet,
        (whole.get("note_tweet") or whole)["text"],
        "media_keys" in (whole.get("attachments") or ()),
        author.get("username") if isinstance(author, dict) else author,
        repost_of=repost_of,
    )


def _twarc_csv(row: Record, _: Record) -> Record | Skipped:
    fields = post_fields(row)
    text = fields.get("text", "").replace("\\n", "\n")  # as twarc-csv spells a line break
    if row.get("attachments.media_keys") and _ONLY_LINKS.fullmatch(text):
        return Skipped.NO_TEXT
    return fields | {
        "text": text,
        "meta": {name: cell for name, cell in fields["meta"].items() if cell != ""},
    }


def _snscrape(tweet: Record, _: Record) -> Record | Skipped:
    original = tweet.get("retweetedTweet")
    whole = original or tweet
    return _post(
        tweet,
        whole["content"] if whole.get("rawContent") is None else whole["rawContent"],
        whole.get("media"),
        (tweet.get("user") or {}).get("username"),
        created_at=tweet["date"],
        repost_of=original and original["id"],
    )


def _jetstream(event: Record, _: Record) -> Record | Skipped:
    commit = event.get("commit") or {}
    if commit.get("collection") != "app.bsky.feed.post" or commit["operation"] != "create":
        return Skipped.NOT_A_POST
    record, uri = commit["record"], f"at://{event['did']}/app.bsky.feed.post/{commit['rkey']}"
    fields = {"id": uri, "created_at": record.get("createdAt"), "lang": record.get("langs")}
    return _post({}, record.get("text") or "", False, event["did"], **fields)


def _mastodon(status: Record, _: Record) -> Record | Skipped:
    original = status.get("reblog")
    whole = original or status
    # The server allows few tags and escapes the rest, so these patterns do for a parser.
    text = _TAG.sub("", _LINE_END.sub("\n", _PARAGRAPH_END.sub("\n\n", whole["content"] or "")))
    return _post(
        status,
        html.unescape(text).strip(),
        False,
        (status.get("account") or {}).get("acct"),
        lang=whole.get("language"),
        repost_of=original and original["id"],
    )


def _mastodon_event(event: Record, included: Record) -> Record | Skipped:
    if event["event"] != "update":
        return Skipped.NOT_A_POST
    status = event["payload"]
    if isinstance(status, str):
        status = parse_json(status.encode(errors="surrogatepass"), "payload")
    return _mastodon(status, included)


def _notice(_record: Record, _: Record) -> Skipped:
    return Skipped.NOT_A_POST
