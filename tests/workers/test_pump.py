"""The Consumer's loop against real Redis, while Redis and its streams misbehave."""

import asyncio
import random
import threading

import pytest

from tests.support.processes import eventually
from tests.support.pumping import TEXTS, drained, echo, labelled, pending, pumping, rejected, send
from tests.support.redis_faults import every_other, killable_redis, relay_to
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import GROUP, Keys
from vaxlabel_shared.streams.status import read_status
from vaxlabel_workers.serve import pump
from vaxlabel_workers.serve.remote_pipeline import LARGE_BATCH_POSTS


class Gate:
    """Models that hold every batch with a post from `text` on, until they are opened."""

    def __init__(self, text=""):
        self.text, self.seen, self.holding, self.open = text, [], threading.Event(), threading.Event()

    async def __call__(self, posts):
        self.seen += [post.text for post in posts]
        if any(post.text >= self.text for post in posts):
            self.holding.set()
            await asyncio.to_thread(self.open.wait, 60)
        return await echo(posts)


def abandon(streams, count):
    """As a Consumer does that dies with entries in hand."""
    streams.redis.xgroup_create(streams.keys.tweets, GROUP, "0")
    streams.redis.xreadgroup(GROUP, "dead", {streams.keys.tweets: ">"}, count)


def total(reports, name):
    return sum(getattr(report, name) for report in reports)


def test_single_tweets_are_gathered_and_large_entries_keep_to_the_window(redis_url, streams):
    sizes, running, most = [], [], []

    async def counting(posts):
        sizes.append(len(posts))
        running.append(None)
        most.append(len(running))
        await asyncio.sleep(0.05)
        running.pop()
        return await echo(posts)

    send(streams)
    list(streams.push([Post(text="z")] * 256 * 20))
    with pumping(redis_url, counting) as reports:
        drained(streams)
    assert labelled(streams) == TEXTS + ["z"] * 256 * 20
    assert len(sizes) <= 23
    assert max(sizes) < LARGE_BATCH_POSTS + 4 * 256  # entries are read four at a time
    assert max(most) == 2
    assert total(reports, "labelled") == sum(sizes)
    assert all(report.latency_s >= 0.04 for report in reports if report.labelled)


def test_a_trickle_does_not_fill_the_window(redis_url, streams, monkeypatch):
    monkeypatch.setattr(pump, "_GATHER_S", 60)
    sizes = []

    async def while_more_arrive(posts):
        sizes.append(len(posts))
        for text in TEXTS[1:6] if len(sizes) == 1 else []:
            send(streams, [text])
            await asyncio.sleep(0.05)
        return await echo(posts)

    send(streams, TEXTS[:1])
    with pumping(redis_url, while_more_arrive):
        drained(streams)
    assert sizes == [1, 5]


def test_a_dead_consumers_entries_are_taken_over_once_and_its_name_is_dropped(redis_url, streams):
    send(streams)
    abandon(streams, 400)
    with pumping(redis_url, consumers=2) as reports:
        drained(streams)
        eventually(lambda: not streams.redis.xinfo_consumers(streams.keys.tweets, GROUP))
    assert labelled(streams) == TEXTS
    assert total(reports, "redelivered") >= 400


def test_of_two_consumers_with_the_same_entries_only_one_commits(redis_url, streams):
    slow = Gate()
    send(streams, TEXTS[:100])
    with pumping(redis_url, slow, reclaim_after_s=600) as late:
        eventually(slow.holding.is_set)
        with pumping(redis_url, reclaim_after_s=0.1):
            drained(streams)
        slow.open.set()
    assert labelled(streams) == TEXTS[:100]
    assert total(late, "labelled") == 0


def test_stopping_commits_the_batches_in_hand(redis_url, streams):
    gate = Gate()
    send(streams)
    with pumping(redis_url, gate):
        eventually(gate.holding.is_set)
        threading.Timer(0.2, gate.open.set).start()
    assert labelled(streams) == gate.seen
    assert pending(streams) == 0


def test_work_goes_on_after_redis_is_killed_with_batches_in_hand(tmp_path, caplog):
    gate = Gate()
    with killable_redis(tmp_path) as server, pumping(server.url, gate):
        streams = Streams(connect(server.url), Keys("vaxlabel"))
        send(streams)
        eventually(gate.holding.is_set)
        server.kill()
        gate.open.set()
        eventually(lambda: "Cannot write results" in caplog.text)
        server.start()
        drained(streams)
        assert labelled(streams) == TEXTS


def test_work_goes_on_after_redis_falls_silent(redis_url, streams, caplog):
    with relay_to(redis_url) as relay, pumping(f"{relay.url}?socket_timeout=0.5"):
        eventually(lambda: streams.redis.exists(streams.keys.tweets))
        relay.silent = True
        send(streams)
        eventually(lambda: "Timeout" in caplog.text)
        relay.silent = False
        drained(streams)
    assert labelled(streams) == TEXTS


@pytest.mark.parametrize("lost_in", [0, 1], ids=["commit", "read"])
def test_a_reply_lost_after_the_write(redis_url, streams, lost_in):
    send(streams)
    with relay_to(redis_url) as relay:
        relay.lose_reply = every_other(lambda *exchange: b"post " in exchange[lost_in])
        with pumping(relay.url):
            drained(streams)
    assert relay.lose_reply.count >= 2
    assert labelled(streams) == TEXTS


def test_a_full_redis_drains_and_frees_its_input(redis_url, streams):
    send(streams)
    streams.redis.config_set("maxmemory", 1)
    assert any("Redis is full" in problem for problem in read_status(streams).problems)
    with pumping(redis_url):
        eventually(lambda: not streams.redis.xlen(streams.keys.tweets))
    assert labelled(streams) == TEXTS


@pytest.mark.parametrize("recreated", [False, True])
def test_after_the_group_is_deleted_only_unfinished_entries_are_labelled(redis_url, streams, recreated):
    send(streams)
    abandon(streams, 100)
    with pumping(redis_url, reclaim_after_s=600):
        eventually(lambda: len(labelled(streams)) == 500)
    streams.redis.xgroup_destroy(streams.keys.tweets, GROUP)
    if recreated:
        streams.redis.xgroup_create(streams.keys.tweets, GROUP, "0")
    assert streams.backlog().waiting_entries == 100
    models = Gate("z")
    with pumping(redis_url, models):
        drained(streams)
        eventually(lambda: not streams.redis.exists(streams.keys.finished))
    assert models.seen == TEXTS[:100]
    assert labelled(streams) == TEXTS
    assert streams.backlog().lost_entries == 0


@pytest.mark.parametrize("trim", [False, True])
def test_the_group_deleted_again_and_again_in_mid_stream(redis_url, streams, trim):
    chance = random.Random(1)

    async def meddling(posts):
        await asyncio.sleep(chance.random() / 50)
        if chance.random() < 0.4:
            streams.redis.xgroup_destroy(streams.keys.tweets, GROUP)
        return await echo(posts)

    texts = [f"{text} {copy}" for text in TEXTS for copy in range(5)]
    send(streams, texts)
    with pumping(redis_url, meddling, consumers=2, trim=trim):
        drained(streams)
    assert labelled(streams) == texts
    assert streams.backlog().lost_entries == 0


@pytest.mark.parametrize("sent_after", [10, 700])
def test_a_deleted_stream_is_reported_and_work_goes_on(redis_url, streams, sent_after):
    gate, later = Gate(TEXTS[256]), [f"later {number:03}" for number in range(sent_after)]
    send(streams, TEXTS[:256])
    with pumping(redis_url, gate, trim=False) as reports:
        drained(streams)
        list(streams.push(Post(text=text) for text in TEXTS[256:]))
        eventually(gate.holding.is_set)
        with streams.redis.pipeline() as at_once:
            at_once.delete(streams.keys.tweets)
            for text in later:
                at_once.xadd(streams.keys.tweets, {"text": text})
            at_once.execute()
        gate.open.set()
        eventually(lambda: total(reports, "lost"))
        drained(streams)
    assert labelled(streams) == later + TEXTS[:256]
    now = read_status(streams)
    assert now.lost_entries == total(reports, "lost") == 2
    assert any("Entries lost before they were labelled: 2," in problem for problem in now.problems)


def test_entries_that_others_trim_or_delete_are_counted_unless_finished(redis_url, streams):
    send(streams, TEXTS[:100])
    with pumping(redis_url, trim=False):
        drained(streams)
    ids = send(streams, TEXTS[100:])
    streams.redis.xreadgroup(GROUP, "dead", {streams.keys.tweets: ">"}, 50)
    streams.redis.xtrim(streams.keys.tweets, maxlen=400, approximate=False)
    assert streams.backlog().lost_entries == 50  # the dead consumer's own come to light when claimed
    streams.redis.xdel(streams.keys.tweets, ids[-2])
    with pumping(redis_url) as reports:
        eventually(lambda: total(reports, "lost") == 101)
        drained(streams)
    assert labelled(streams) == TEXTS[:100] + TEXTS[200:-2] + TEXTS[-1:]
    assert streams.backlog().lost_entries == 101


def test_input_is_trimmed_only_behind_every_group(redis_url, streams):
    redis, tweets = streams.redis, streams.keys.tweets
    ids = send(streams)
    redis.xgroup_create(tweets, "audit", "0")
    redis.xreadgroup("audit", "auditor", {tweets: ">"}, 200)
    redis.xack(tweets, "audit", *ids[:50], *ids[51:200])
    with pumping(redis_url):
        drained(streams)
        eventually(lambda: redis.xlen(tweets) == 550)
        redis.xack(tweets, "audit", ids[50])
        eventually(lambda: redis.xlen(tweets) == 400)
        redis.xgroup_destroy(tweets, "audit")
        eventually(lambda: redis.xlen(tweets) == 0)
    assert labelled(streams) == TEXTS
    assert streams.backlog().lost_entries == 0


def test_ids_that_the_producer_chose_are_kept_apart_to_the_last_digit(redis_url, streams):
    ids = ["9-9", "9-10", "10-0", f"{2**62}-0", f"{2**62 + 1}-0", f"{2**62 + 2}-0"]
    for entry_id in ids:
        send(streams, [entry_id], id=entry_id)
    abandon(streams, 4)
    with pumping(redis_url, reclaim_after_s=600):
        eventually(lambda: labelled(streams))
    streams.redis.xgroup_destroy(streams.keys.tweets, GROUP)
    with pumping(redis_url):
        drained(streams)
    assert labelled(streams) == sorted(ids)
    assert rejected(streams) == []
