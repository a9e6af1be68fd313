"""The Redis protocol, against a real server."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import ResponseError

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.connection import connect, connect_async
from vaxlabel_shared.streams.entries import parse_entry
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.status import read_status

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*Post.model_fields, "other"]), inner),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=5))
def test_every_item_of_a_batch_has_one_outcome(batch):
    entry = parse_entry(b"1-0", {b"batch": json.dumps(batch).encode()})
    assert len(entry.posts) + len(entry.rejections) == len(batch)
    for place, _, original, _ in entry.rejections:
        assert json.dumps(json.loads(original)) == json.dumps(batch[place])


@given(
    st.dictionaries(
        st.sampled_from([*Post.model_fields, "other"]).map(str.encode), st.binary(max_size=12), min_size=1
    )
)
def test_any_plain_entry_has_one_outcome(fields):
    entry = parse_entry(b"1-0", fields)
    assert len(entry.posts) + len(entry.rejections) == 1


@pytest.mark.parametrize(
    ("batch", "reason"),
    [
        (b"[{", "not JSON"),
        (b"{}", "JSON array"),
        (b"[" * 100_000, "nested"),
        (b"[%b1]" % (b"1," * 10_000), "limit"),
    ],
    ids=["cut", "object", "deep", "many"],
)
def test_an_unreadable_entry_is_rejected_whole_with_its_input(batch, reason):
    [rejection] = parse_entry(b"1-0", {b"batch": batch}).rejections
    assert rejection.place is None
    assert reason in rejection.reason
    assert json.loads(rejection.input) == {"batch": batch.decode()}


def commit_pending(url, keys, times=1):
    async def consume():
        async with connect_async(url) as redis:
            inbox = Inbox(redis, keys, "consumer")
            entries = [parse_entry(each.id, each.fields) for each in await inbox.read()]
            results = [{"text": post.text} for entry in entries for post in entry.posts]
            return [(await inbox.commit(entries, results)).labelled for _ in range(times)]

    return asyncio.run(consume())


def test_committing_again_writes_nothing(redis_url, streams):
    streams.redis.xadd(streams.keys.tweets, {"batch": '[{"text": "a"}, 5, {"text": "b"}]'})
    streams.redis.xadd(streams.keys.tweets, {"text": "c"})
    assert read_status(streams).waiting_entries == 2
    assert commit_pending(redis_url, streams.keys, times=2) == [3, 0]
    assert list(streams.results()) == [[{"text": "a"}, {"text": "b"}, {"text": "c"}]]
    now = read_status(streams)
    assert (now.waiting_entries, now.entries_in_progress, now.labelled_posts, now.rejected) == (0, 0, 3, 1)


def test_a_commit_that_cannot_finish_changes_nothing(redis_url, streams):
    streams.redis.xadd(streams.keys.tweets, {"batch": '[{"text": "a"}, 5]'})
    streams.redis.set(streams.keys.rejected, "not a stream")
    with pytest.raises(ResponseError, match="not a stream"):
        commit_pending(redis_url, streams.keys)
    assert streams.redis.xlen(streams.keys.labels) == 0
    assert streams.group()["pending"] == 1


@pytest.mark.parametrize("url", ["redis://:secret@127.0.0.1:1/0", "redis://:sec/ret@127.0.0.1:1", "secret"])
def test_errors_never_show_the_password(url):
    with pytest.raises(VaxlabelError) as caught:
        connect(url)
    assert "sec" not in str(caught.value)
