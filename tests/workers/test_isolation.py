"""Posts that break the models are rejected alone; broken models get nothing rejected."""

import asyncio
import json
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

from tests.support.processes import ROOT, eventually
from tests.support.pumping import TEXTS, drained, echo, labelled, pending, pumping, rejected, send
from tests.support.redis_faults import relay_to
from vaxlabel_shared.language import detect_language
from vaxlabel_shared.streams.keys import GROUP
from vaxlabel_shared.streams.requeue import requeue
from vaxlabel_workers.serve import isolation


class Replica:
    """Poison kills it along with every call in hand. Later calls wait for its restart, as Serve's do."""

    def __init__(self, restart_s=0.02):
        self.deaths, self._back_at, self._restart_s = 0, 0.0, restart_s

    async def __call__(self, posts):
        await asyncio.sleep(self._back_at - time.monotonic())
        deaths = self.deaths
        await asyncio.sleep(0.002)
        if deaths == self.deaths and any("poison" in post.text for post in posts):
            self.deaths, self._back_at = self.deaths + 1, time.monotonic() + self._restart_s
        if deaths != self.deaths:
            raise RuntimeError("the actor died")
        return await echo(posts)


def test_poison_is_rejected_alone_and_can_be_put_back_once(redis_url, streams):
    poison = {"id": 7, "text": "poison", "region": "north"}
    batch = [
        5,
        *({"text": text} for text in TEXTS[:100]),
        poison,
        *({"text": text} for text in TEXTS[100:200]),
    ]
    source = streams.redis.xadd(streams.keys.tweets, {"batch": json.dumps(batch)})
    replica = Replica()
    with pumping(redis_url, replica):
        drained(streams)
    assert labelled(streams) == TEXTS[:200]
    assert streams.redis.xlen(streams.keys.labels) == 1
    _, crash = rejected(streams)
    assert (crash["source"], crash["index"], json.loads(crash["input"])) == (source.decode(), 101, poison)
    assert replica.deaths == 2 + isolation.MOST_TRIES

    assert [requeue(streams, "Models failed") for _ in range(2)] == [1, 0]
    with pumping(redis_url):
        drained(streams)
    assert labelled(streams) == ["poison", *TEXTS[:200]]
    assert [rejection["index"] for rejection in rejected(streams)] == [0]


def test_new_posts_are_labelled_between_one_restart_and_the_next(redis_url, streams):
    replica, labelled_by_each_death = Replica(restart_s=0.6), []

    async def under_traffic(posts):
        try:
            return await replica(posts)
        except RuntimeError:
            labelled_by_each_death.append(len(labelled(streams)))
            send(streams, [f"new {replica.deaths}"])
            raise

    batch = [{"text": text} for text in ["poison", *TEXTS[:100]]]
    streams.redis.xadd(streams.keys.tweets, {"batch": json.dumps(batch)})
    with pumping(redis_url, under_traffic, reclaim_after_s=0.3):
        drained(streams)
    assert len(labelled_by_each_death) == replica.deaths == 5
    assert labelled_by_each_death[-1] >= 3  # a busy machine may let one spell pass unused
    assert (len(labelled(streams)), len(rejected(streams))) == (105, 1)


def test_a_model_that_stays_down_fills_no_more_than_a_few_batches(redis_url, streams):
    calls = []

    async def only_made_up_posts(posts):
        calls.append(None)
        if not posts[0].text.startswith("vaccine") or len(calls) % 7 == 0:
            raise RuntimeError("no replica")
        return await echo(posts)

    send(streams, TEXTS * 10)
    with pumping(redis_url, only_made_up_posts, reclaim_after_s=0.1):
        eventually(lambda: len(calls) > 600)
        assert pending(streams) < 1500
    assert rejected(streams) == []


def test_tries_that_redis_cuts_short_do_not_count_against_a_post(redis_url, streams):
    failures, lost = [RuntimeError()], []

    async def failing_once(posts):
        if failures:
            raise failures.pop()
        return await echo(posts)

    def lose_counts(request, reply):
        if counting := b"vaxlabel:tries" in request and b"SET" in request and len(lost) < 8:
            lost.append(None)
        return counting

    send(streams, ["good"])
    with relay_to(redis_url) as relay:
        relay.lose_reply = lose_counts
        with pumping(relay.url, failing_once):
            drained(streams)
    assert (labelled(streams), len(lost)) == (["good"], 8)


def test_nor_do_tries_that_redeploys_cut_short(redis_url, streams):
    hung = []

    async def hanging(posts):
        if posts[0].text == "good":
            hung.append(None)
            await asyncio.sleep(3600)
        return await echo(posts)

    [entry_id] = send(streams, ["good"])
    streams.redis.xgroup_create(streams.keys.tweets, GROUP, "0")
    streams.redis.xreadgroup(GROUP, "dead", {streams.keys.tweets: ">"})
    streams.redis.xclaim(streams.keys.tweets, GROUP, "dead", 0, [entry_id], retrycount=3, idle=60_000)
    for tries in range(isolation.MOST_TRIES):
        with pumping(redis_url, hanging, reclaim_after_s=30):
            eventually(lambda tries=tries: len(hung) > tries)
    with pumping(redis_url):
        drained(streams)
    assert labelled(streams) == ["good"]


def test_poison_in_several_consumers_hands_harms_no_neighbour_even_in_a_full_redis(redis_url, streams):
    texts = [f"poison {text}" if number % 150 == 0 else text for number, text in enumerate(TEXTS)]
    send(streams, texts)
    streams.redis.config_set("maxmemory", 1)
    with pumping(redis_url, Replica(), consumers=3):
        drained(streams)
    assert labelled(streams) == [text for text in texts if "poison" not in text]
    assert sorted(json.loads(each["input"])["text"] for each in rejected(streams)) == texts[::150]


@pytest.mark.parametrize(
    ("lasts", "fails"),
    [
        (12, lambda posts, chance: True),
        (1000, lambda posts, chance: chance.random() < 0.5),
        (200, lambda posts, chance: any(detect_language(post.text, post.lang) == "ja" for post in posts)),
    ],
    ids=["always", "at random", "for one language"],
)
def test_an_outage_of_the_models_rejects_nothing(redis_url, streams, lasts, fails):
    texts, chance, failures = [*TEXTS[:15], "ワクチンが怖い"], random.Random(0), []

    async def failing(posts):
        if len(failures) < lasts and (not failures or fails(posts, chance)):
            failures.append(None)
            raise RuntimeError("no replica")
        return await echo(posts)

    send(streams, texts)
    with pumping(redis_url, failing, reclaim_after_s=0.1):
        drained(streams)
    assert labelled(streams) == texts
    assert rejected(streams) == []


def test_a_call_that_hangs_is_made_again(redis_url, streams, monkeypatch):
    monkeypatch.setattr(isolation, "_BASE_TIME_LIMIT_S", 0.2)
    hangs = [3600]

    async def hanging_once(posts):
        await asyncio.sleep(hangs.pop() if hangs else 0)
        return await echo(posts)

    send(streams, TEXTS[:3])
    with pumping(redis_url, hanging_once):
        drained(streams)
    assert labelled(streams) == TEXTS[:3]


def test_nor_does_it_hold_up_the_retry_of_another_batch(redis_url, streams):
    calls, freed = [], threading.Event()

    async def hanging_then_failing(posts):
        calls.append(None)
        if len(calls) == 1:
            await asyncio.to_thread(freed.wait, 300)
        elif len(calls) == 2:
            raise RuntimeError("the node died")
        return await echo(posts)

    send(streams)
    with pumping(redis_url, hanging_then_failing):
        try:
            eventually(lambda: labelled(streams) == TEXTS[256:])
        finally:
            freed.set()
    assert labelled(streams) == TEXTS


def test_stopping_during_an_outage_hands_the_entries_straight_on(redis_url, streams):
    calls = []

    async def down(posts):
        calls.append(None)
        if len(calls) == 2:
            with suppress(asyncio.CancelledError):  # as redis-py sometimes does
                await asyncio.sleep(3600)
        raise RuntimeError("no replica")

    send(streams, TEXTS[:10])
    with pumping(redis_url, down, reclaim_after_s=3600):
        eventually(lambda: len(calls) > 1)
    with pumping(redis_url, reclaim_after_s=3600):
        drained(streams)
    assert labelled(streams) == TEXTS[:10]


_DIES_OF_POISON = """
import os, sys
from tests.support.pumping import *
from vaxlabel_shared.streams.client import Streams

async def label(posts):
    return os._exit(9) if any(post.text == "poison" for post in posts) else await echo(posts)

while os.fork():  # a new Consumer for each that dies
    if not os.wait()[1]:
        sys.exit()
with pumping(sys.argv[1], label, reclaim_after_s=0.1):
    drained(Streams(connection.connect(sys.argv[1]), Keys("vaxlabel")))
"""


def test_a_post_that_kills_the_consumer_itself_is_rejected_alone(redis_url, streams):
    send(streams, [TEXTS[0], "poison", TEXTS[1]])
    subprocess.run([sys.executable, "-c", _DIES_OF_POISON, redis_url], cwd=ROOT, check=True, timeout=200)
    assert labelled(streams) == TEXTS[:2]
    assert [json.loads(each["input"]) for each in rejected(streams)] == [{"text": "poison"}]
    assert pending(streams) == 0
