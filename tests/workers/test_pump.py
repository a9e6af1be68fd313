"""The Consumer's loop against real Redis, with a function in place of the models."""

import asyncio

from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.connection import connect_async
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import GROUP
from vaxlabel_workers.serve.pump import Pump

TEXTS = [f"post {number:03}" for number in range(600)]


def send(streams, texts=TEXTS):
    for text in texts:
        streams.redis.xadd(streams.keys.tweets, {"text": text})


def labelled(streams):
    return sorted(result["text"] for batch in streams.results() for result in batch)


async def echo(posts):
    return [{"text": post.text} for post in posts]


def pump_until(url, streams, done, label=echo, consumers=1):
    async def run():
        async with connect_async(url) as redis, asyncio.timeout(60):
            pumps = [Pump(Inbox(redis, streams.keys, f"c{n}"), label, 2, 0.6) for n in range(consumers)]
            running = asyncio.gather(*(pump.run() for pump in pumps))
            while not done():  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            for pump in pumps:
                pump.stop()
            await running

    asyncio.run(run())


def test_single_tweets_are_gathered_into_batches(redis_url, streams):
    sizes = []

    async def counting(posts):
        sizes.append(len(posts))
        return await echo(posts)

    send(streams)
    pump_until(redis_url, streams, lambda: sum(sizes) >= len(TEXTS), counting)
    assert labelled(streams) == TEXTS
    assert len(sizes) < 10


def test_a_dead_consumers_entries_are_taken_over_once(redis_url, streams):
    send(streams)
    streams.redis.xgroup_create(streams.keys.tweets, GROUP, "0")
    streams.redis.xreadgroup(GROUP, "dead", {streams.keys.tweets: ">"}, 400)
    pump_until(redis_url, streams, lambda: len(labelled(streams)) >= len(TEXTS), consumers=2)
    assert labelled(streams) == TEXTS


def test_a_model_outage_rejects_nothing(redis_url, streams):
    failures = [RuntimeError("the replica died")] * 2

    async def flaky(posts):
        if failures:
            raise failures.pop()
        return await echo(posts)

    send(streams)
    pump_until(redis_url, streams, lambda: len(labelled(streams)) >= len(TEXTS), flaky)
    assert labelled(streams) == TEXTS
    assert list(streams.rejections()) == []


def test_stopping_commits_the_batches_in_hand(redis_url, streams):
    started = []

    async def slow(posts):
        started.extend(post.text for post in posts)
        await asyncio.sleep(0.3)
        return await echo(posts)

    send(streams)
    pump_until(redis_url, streams, lambda: started, slow)
    assert labelled(streams) == sorted(started)
    assert streams.group()["pending"] == 0


def test_large_entries_after_small_ones_keep_to_the_window(redis_url, streams):
    running, most = [], []

    async def counting(posts):
        running.append(None)
        most.append(len(running))
        await asyncio.sleep(0.01)
        running.pop()
        return await echo(posts)

    send(streams, TEXTS[:85])
    list(streams.push([Post(text="a")] * 256 * 20))
    pump_until(redis_url, streams, lambda: streams.redis.xlen(streams.keys.labels) == 105, counting)
    assert max(most) == 2
