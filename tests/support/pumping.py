"""The Consumer's loop in a thread, with a function in place of the models."""

import asyncio
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from unittest.mock import patch

from tests.support.processes import eventually
from vaxlabel_shared.streams import connection
from vaxlabel_shared.streams.entries import read_rejection
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import GROUP, Keys
from vaxlabel_workers.serve.pump import Pump

TEXTS = [f"post {number:03}" for number in range(600)]


async def echo(posts):
    return [{"text": post.text} for post in posts]


@contextmanager
def pumping(url, label=echo, consumers=1, reclaim_after_s=0.3, trim=True):
    """Yields a list of all that the pumps report. They are stopped and drained at the end."""
    reports, done = [], Event()

    async def run():
        async with connection.connect_async(url) as redis:
            inboxes = [Inbox(redis, Keys("vaxlabel"), uuid.uuid4().hex, trim) for _ in range(consumers)]
            pumps = [Pump(inbox, label, 2, reclaim_after_s, reports.append) for inbox in inboxes]
            running = asyncio.gather(*(pump.run() for pump in pumps))
            await asyncio.to_thread(done.wait)
            for pump in pumps:
                pump.stop()
            await asyncio.wait_for(running, 60)

    with patch.object(connection, "BLOCK_MS", 50), ThreadPoolExecutor(1) as thread:
        ran = thread.submit(asyncio.run, run())
        try:
            yield reports
        finally:
            done.set()
            ran.result()


def send(streams, texts=TEXTS, **options):
    """An entry for each. Returns their ids."""
    pipeline = streams.redis.pipeline(transaction=False)
    for text in texts:
        pipeline.xadd(streams.keys.tweets, {"text": text}, **options)
    return pipeline.execute()


def drained(streams):
    eventually(lambda: not streams.backlog().oldest_id)


def labelled(streams):
    entries = streams.redis.xrange(streams.keys.labels)
    return sorted(result["text"] for _, fields in entries for result in json.loads(fields[b"results"]))


def rejected(streams):
    return [read_rejection(fields) for _, fields in streams.redis.xrange(streams.keys.rejected)]


def pending(streams):
    return streams.redis.xpending(streams.keys.tweets, GROUP)["pending"]
