"""The Redis protocol, against a real server."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import ResponseError

from tests.support.pumping import TEXTS, drained, labelled, pending, pumping, rejected, send
from tests.support.redis_faults import every_other, relay_to
from vaxlabel_shared.archive import rejections
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import MAX_BATCH_BYTES, Post
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect, connect_async
from vaxlabel_shared.streams.entries import parse_entry
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.requeue import requeue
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
            entries = [parse_entry(each.id, each.fields) for each in await inbox.read(100)]
            results = [{"text": post.text} for entry in entries for post in entry.posts]
            return [(await inbox.commit(entries, results)).labelled for _ in range(times)]

    return asyncio.run(consume())


def test_committing_again_writes_nothing(redis_url, streams):
    streams.redis.xadd(streams.keys.tweets, {"batch": '[{"text": "a"}, 5, {"text": "b"}]'})
    streams.redis.xadd(streams.keys.tweets, {"text": "c"})
    assert read_status(streams).waiting_entries == 2
    assert commit_pending(redis_url, streams.keys, times=2) == [3, 0]
    assert labelled(streams) == ["a", "b", "c"]
    now = read_status(streams)
    assert (now.waiting_entries, now.entries_in_progress, now.labelled_posts, now.rejected) == (0, 0, 3, 1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("SET vaxlabel:rejected text", "not a stream"), ("ACL SETUSER default -xack", "may not run XACK")],
)
def test_a_commit_that_cannot_finish_changes_nothing(redis_url, streams, fault, message):
    streams.redis.xadd(streams.keys.tweets, {"batch": '[{"text": "a"}, 5]'})
    streams.redis.execute_command(*fault.split())
    with pytest.raises(ResponseError, match=message):
        commit_pending(redis_url, streams.keys)
    assert streams.redis.xlen(streams.keys.labels) == 0
    assert pending(streams) == 1


def test_odd_posts_affect_only_themselves(redis_url, streams):
    bad = [b'{"text": "\xff"}', rb'{"text": "\ud800"}', b'{"text": ""}', b'{"text": 5}', b"null", b"[]"]
    bad += [rb'{"text": "a", "\udc00": 1}', b'{"text": "a", "id": {}}', b'{"text": "%b"}' % (b"a" * 100_001)]
    good = [rb'{"text": "a\u0000"}', b'{"text": "b\0"}', b'{"text": "c"}']
    streams.redis.xadd(streams.keys.tweets, {"batch": b"[%b]" % b",".join(bad + good)})
    with pumping(redis_url):
        drained(streams)
    assert labelled(streams) == ["a\0", "b\0", "c"]
    assert [rejection["index"] for rejection in rejected(streams)] == list(range(len(bad)))


def test_no_depth_of_nesting_stops_the_parser():
    for depth in [*range(40, 1000, 20), *range(850, 1000)]:
        entry = parse_entry(b"1-0", {b"batch": b'[{"text": "a", "b": %b}]' % (b"[" * depth + b"]" * depth)})
        [rejection] = entry.rejections
        assert "nested" in rejection.reason


def test_an_entry_past_the_limit_is_rejected_without_leaving_redis(redis_url, streams):
    text = b"\xff" + b"a" * (MAX_BATCH_BYTES + 10)
    send(streams, ["before", text, "after"])
    sent_before = streams.redis.info()["total_net_output_bytes"]
    assert commit_pending(redis_url, streams.keys) + commit_pending(redis_url, streams.keys) == [1, 1]
    assert streams.redis.info()["total_net_output_bytes"] - sent_before < 100_000
    [rejection] = rejected(streams)
    assert "over the limit" in rejection["reason"]
    assert json.loads(rejection["input"])["text"].encode(errors="surrogateescape") == text
    assert labelled(streams) == ["after", "before"]


def test_requeue_restores_each_form_once_though_replies_are_lost(redis_url, streams):
    plain, unreadable = {b"text": b"\xff", b"meta": b'{"a": 1}'}, {b"batch": b"[{\xfe"}
    for fields in (plain, unreadable, {"batch": '[{"text": "a"}, {"text": 5}]'}):
        streams.redis.xadd(streams.keys.tweets, fields)
    commit_pending(redis_url, streams.keys)
    with relay_to(redis_url) as relay:
        relay.lose_reply = every_other(lambda request, _: b"EVALSHA" in request)
        requeue(Streams(connect(relay.url), streams.keys))
    again = [fields for _, fields in streams.redis.xrange(streams.keys.tweets)[3:]]
    assert again == [plain, unreadable, {b"batch": b'[{"text": 5}]'}]
    assert (relay.lose_reply.count, rejected(streams)) == (6, [])


def test_requeue_reaches_the_archive_and_doubles_nothing_that_is_in_redis_too(streams, tmp_path, monkeypatch):
    monkeypatch.setattr(rejections, "MOST_ENTRIES", 2)
    monkeypatch.setattr(rejections, "_FILE_ENTRIES", 4)
    redis, keys = streams.redis, streams.keys
    ids = [
        redis.xadd(keys.rejected, {"index": 0, "reason": "ab"[number % 2], "input": number})
        for number in range(10)
    ]
    [(_, fields)] = redis.xrange(keys.rejected, ids[7], ids[7])
    later = redis.xrange(keys.rejected, ids[8])
    rejections.move_overflow(streams, tmp_path)
    assert (requeue(streams, "A", [tmp_path]), read_status(streams).rejected) == (5, 5)
    redis.delete(keys.rejected)
    for entry_id, its_fields in [(ids[7], fields), later[1]]:  # as if the archiver had died before a trim
        redis.xadd(keys.rejected, its_fields, entry_id)
    assert [requeue(streams, "", [tmp_path]) for _ in range(2)] == [5, 0]
    assert sorted(json.loads(fields[b"batch"])[0] for _, fields in redis.xrange(keys.tweets)) == [*range(10)]
    assert read_status(streams).rejected == 0


def test_a_push_whose_replies_are_lost_sends_each_post_once(redis_url, streams):
    with relay_to(redis_url) as relay:
        relay.lose_reply = every_other(lambda request, _: b'"same"' in request)
        sent = list(Streams(connect(relay.url), streams.keys).push([Post(text="same")] * 600))
    assert relay.lose_reply.count == 6
    assert [each.entry_id for each in sent] == [each for each, _ in streams.redis.xrange(streams.keys.tweets)]
    assert streams.backlog().posts == 600
    assert streams.redis.keys(streams.keys.pushes("*")) == []


def test_a_client_follows_its_own_entries_or_everyones(redis_url, streams):
    everyones = streams.follow(timeout_s=0)
    send(streams)
    own = list(streams.push([Post(text="mine"), Post.model_construct(text=" ")]))
    own += streams.push([Post.model_construct(text=" ")])
    with pytest.raises(TimeoutError):
        next(streams.outcomes(own, timeout_s=0))
    with pumping(redis_url):
        outcomes = {each.source: (each.results, len(each.rejections)) for each in streams.outcomes(own)}
        drained(streams)
    assert outcomes == {own[0].entry_id: ([{"text": "mine"}], 1), own[1].entry_id: ([], 1)}
    first, *rest = everyones
    assert len(rest) == len(TEXTS)
    assert list(streams.follow(first.position, timeout_s=0)) == rest


def test_waiting_for_a_lost_entry_ends_in_an_error(streams):
    own = list(streams.push([Post(text="mine")]))
    streams.redis.delete(streams.keys.tweets)
    with pytest.raises(VaxlabelError, match="lost"):
        next(streams.outcomes(own, timeout_s=60))
