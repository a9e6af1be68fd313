"""Made-up records in the shapes that the platforms and their tools give."""

import copy
import json

import pandas as pd
import pytest

from tests.support.reading import as_lines, read
from vaxlabel_shared.formats.platforms import Skipped

ID, ORIGINAL_ID = "1370000000000000001", "1360000000000000001"
WHOLE, CUT = "They rushed it,\nand nobody can tell me otherwise", "RT @b: They rushed…"
AT, LINK = "2021-03-25T14:30:00Z", "https://t.co/abc"

V1 = {
    "id": 1.37e18,
    "id_str": ID,
    "created_at": "Thu Mar 25 14:30:00 +0000 2021",
    "user": {"screen_name": "a"},
}
V1_ORIGINAL = {"id_str": ORIGINAL_ID, "text": CUT, "extended_tweet": {"full_text": WHOLE}}
V2 = {"id": ID, "created_at": "2021-03-25T14:30:00.000Z", "text": CUT, "author_id": "9"}
RETWEETED = {"type": "retweeted", "id": ORIGINAL_ID}
INCLUDES = {"tweets": [{"id": ORIGINAL_ID, "text": WHOLE}], "users": [{"id": "9", "username": "a"}]}
SNSCRAPE = {"id": int(ID), "date": "2021-03-25T14:30:00+00:00", "user": {"username": "a"}}
STATUS = {"id": ID, "created_at": AT, "account": {"acct": "a"}, "reblog": None}
HTML = "<p>They <b>rushed</b> it,<br />and nobody can tell me otherwise</p>"


def jetstream(collection="app.bsky.feed.post", operation="create", **record):
    commit = {"operation": operation, "collection": collection, "rkey": "3k", "record": record}
    return {"did": "did:plc:a", "time_us": 1, "kind": "commit", "commit": commit}


ORIGINALS = [
    V1 | {"full_text": WHOLE},
    V1 | {"text": WHOLE, "full_text": None, "extended_tweet": None, "retweeted_status": None},
    V1 | {"text": CUT, "extended_tweet": {"full_text": WHOLE}, "quoted_status": {"text": "other"}},
    {"statuses": [V1 | {"text": WHOLE}], "search_metadata": {}},
    {"tweet": V1 | {"full_text": WHOLE}},
    {"data": V2 | {"note_tweet": {"text": WHOLE}}, "includes": INCLUDES},
    {"data": [V2 | {"text": WHOLE}], "includes": INCLUDES},
    SNSCRAPE | {"content": WHOLE},
    SNSCRAPE | {"rawContent": WHOLE, "renderedContent": "other", "retweetedTweet": None},
    STATUS | {"content": HTML},
    {"event": "update", "payload": json.dumps(STATUS | {"content": HTML})},
]
REPOSTS = [
    V1 | {"text": CUT, "retweeted_status": V1_ORIGINAL},
    V1 | {"full_text": CUT, "retweeted_status": {"id_str": ORIGINAL_ID, "full_text": WHOLE}},
    {"data": [V2 | {"referenced_tweets": [{"type": "quoted", "id": "5"}, RETWEETED]}], "includes": INCLUDES},
    V2 | {"referenced_tweets": [RETWEETED | {"text": WHOLE}], "author": {"username": "a"}},
    SNSCRAPE | {"content": CUT, "retweetedTweet": {"id": int(ORIGINAL_ID), "content": WHOLE}},
    STATUS | {"content": "", "reblog": {"id": ORIGINAL_ID, "content": HTML}},
]


@pytest.mark.parametrize(("records", "repost_of"), [(ORIGINALS, None), (REPOSTS, ORIGINAL_ID)])
@pytest.mark.parametrize("name", ["lines.jsonl", "array.json", "tweets.js"])
def test_each_shape_gives_the_whole_post(tmp_path, name, records, repost_of):
    content = {
        "lines.jsonl": as_lines(*records),
        "array.json": json.dumps(records),
        "tweets.js": f"window.YTD.tweets.part0 = {json.dumps(records, indent=2)}",
    }
    posts, broken, notes = read(tmp_path / name, content[name])
    found = [(post.id, post.text, post.created_at, post.repost_of, post.meta["author"]) for post in posts]
    assert (found, broken, notes) == ([(ID, WHOLE, AT, repost_of, "a")] * len(records), [], {})


def test_twarc_csv(tmp_path):
    header = "id,referenced_tweets.retweeted.id,text,author.username,attachments.media_keys\n"
    found = read(tmp_path / "a.csv", f"{header}{ID},{ORIGINAL_ID},one\\ntwo,a,\n2,,{LINK},a,[3]\n")
    [post] = found.posts
    assert (post.text, post.repost_of, post.meta) == ("one\ntwo", ORIGINAL_ID, {"author.username": "a"})
    assert found.notes == {Skipped.NO_TEXT: 1}


def test_tweets_as_pandas_flattens_them(tmp_path):
    records = [V1 | {"text": CUT, "retweeted_status": V1_ORIGINAL}, ORIGINALS[2], V1 | {"text": WHOLE}]
    posts = read(tmp_path / "a.csv", pd.json_normalize(records).to_csv()).posts
    assert [(post.text, post.repost_of) for post in posts] == [(WHOLE, ORIGINAL_ID), *[(WHOLE, None)] * 2]


def test_a_record_with_its_own_text_is_not_taken_for_an_event(tmp_path):
    others = [
        {"did": "a", "kind": "b", "tags": []},
        {"event": "a", "payload": 1},
        {"tweet": {}},
        {"limit": []},
    ]
    found = read(tmp_path / "a.jsonl", as_lines(*({"text": "a"} | each for each in others)))
    assert [post.meta for post in found.posts] == others


def test_a_jetstream_post(tmp_path):
    [post] = read(tmp_path / "a.jsonl", as_lines(jetstream(text=WHOLE, createdAt=AT, langs=["en"]))).posts
    assert (post.id, post.text) == ("at://did:plc:a/app.bsky.feed.post/3k", WHOLE)
    assert (post.created_at, post.lang) == (AT, ["en"])


def test_mastodons_html_becomes_the_text_that_a_reader_sees(tmp_path):
    content = '<p><a href="x">#<span>vax</span></a> isn&#39;t &lt;b&gt;</p><p>A &amp; B</p>'
    found = read(tmp_path / "a.json", as_lines(STATUS | {"content": content}))
    assert found.texts == ["#vax isn't <b>\n\nA & B"]


def test_other_events_and_pictures_are_counted_and_are_no_error(tmp_path):
    events = [
        jetstream("app.bsky.feed.like"),
        jetstream(operation="delete"),
        {"did": "did:plc:a", "time_us": 1, "kind": "identity", "identity": {}},
        {"delete": {"status": {"id_str": ID}}},
        {"limit": {"track": 5}},
        {"meta": {"result_count": 0}},
        {"errors": [{"title": "operational-disconnect"}]},
        {"event": "delete", "payload": ID},
    ]
    pictures = [
        jetstream(text="", embed={"images": [{}]}),
        STATUS | {"content": "", "media_attachments": [{}]},
        V1 | {"text": LINK, "entities": {"media": [{}]}},
        {"data": V2 | {"text": LINK, "attachments": {"media_keys": ["3"]}}},
    ]
    notes = {Skipped.NOT_A_POST: len(events), Skipped.NO_TEXT: len(pictures)}
    assert read(tmp_path / "a.jsonl", as_lines(*events, *pictures)) == ([], [], notes)


def test_a_bad_tweet_in_a_page_spoils_no_other(tmp_path):
    found = read(tmp_path / "a.jsonl", as_lines({"data": [{"id": "1"}, 5, V2]}, {"meta": {"wave": 2}}))
    assert (found.texts, found.broken_lines) == ([CUT], [1, 1, 2])


def spoilt(value):
    """Every copy of a value in which one part is of another type."""
    yield from (None, 5, "x", [], [5], {}, {"a": 5})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for part in spoilt(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


def test_no_wrong_type_stops_a_file(tmp_path):
    records = [each for record in (*ORIGINALS, *REPOSTS, jetstream(text="a")) for each in spoilt(record)]
    assert read(tmp_path / "a.jsonl", as_lines(*records, {"text": "last"})).texts[-1] == "last"
