"""`Client` on a real Redis, with the test in the Consumer's place."""

import asyncio
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest

from vaxlabel import Client, VaxlabelError
from vaxlabel_shared.streams.connection import connect_async
from vaxlabel_shared.streams.entries import parse_entry
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_workers.labelling.join import join


@pytest.fixture
def client(redis_url):
    with Client(redis_url) as client:
        yield client


@pytest.fixture
def consume(redis_url):
    async def one_batch(refused):
        async with connect_async(redis_url) as redis:
            inbox = Inbox(redis, Keys("vaxlabel"), "test")
            entries = [
                parse_entry(
                    each.id, {name: value.replace(refused, b"") for name, value in each.fields.items()}
                )
                for each in await inbox.read(posts=100)
            ]
            posts = [post for entry in entries for post in entry.posts]
            await inbox.commit(entries, join(posts, ["en"] * len(posts), {}))

    return lambda refused=b"\0": asyncio.run(one_batch(refused))


def texts(results):
    return [result.text for result in results]


def test_follow_gives_each_own_result_once_and_watch_gives_everyones(client, redis_url, consume):
    live = client.watch(timeout_s=0.01)
    with Client(redis_url) as other:
        other.push("theirs")
    assert client.push(["a", "b", "c"]) == 3
    with pytest.raises(TimeoutError):
        next(client.follow(timeout_s=0.01))
    consume()
    client.wait()
    assert next(client.follow()).text == "a"
    assert (texts(client.follow()), texts(client.follow())) == (["b", "c"], [])
    assert texts(live) == texts(client.results()) == ["theirs", "a", "b", "c"]


def test_follow_says_when_a_post_was_refused(client, consume):
    client.push(["refuse me", "fine"])
    consume(refused=b"refuse me")
    results = client.follow()
    assert next(results).text == "fine"
    with pytest.raises(VaxlabelError, match=r"refused 1 .*text: is empty"):
        next(results)


def test_a_bad_post_stops_a_whole_list_but_only_the_rest_of_a_generator(client, consume):
    for posts in ["in a list", ""], iter(["before", "", "after"]):
        with pytest.raises(VaxlabelError, match="post 1: text: is empty"):
            client.push(posts)
    consume()
    assert texts(client.follow()) == ["before"]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frames_ids_dates_and_gaps_travel_rightly(client, consume, library, caplog):
    columns = {
        "ID": [12.0, None, 1.37e18, 4.0],
        "Text": ["a", "b", "c", None],
        "date": [datetime(2021, 3, 4, 5, 6, tzinfo=UTC), None, None, None],
        "likes": [1.5, float("nan"), 3.0, 4.0],
    }
    assert client.push(library.DataFrame(columns)) == 3
    assert "left out: 1" in caplog.text
    consume()
    first, second, third = client.follow()
    assert (first.id, first.meta) == ("12", {"likes": 1.5})
    assert datetime.fromisoformat(first.created_at) == columns["date"][0]
    assert (second.id, second.created_at, second.meta) == (None, None, {"likes": None})
    assert (third.id, third.meta["rounded_id"]) == (None, "1.37e+18")


def test_a_named_index_travels_and_later_dates_settle_earlier_ones(client, consume):
    frame = pd.DataFrame(
        {"id": [7, 8, 9], "date": ["03/04/2021", None, "25/04/2021"], "text": ["a", "#NAME?", "b"]}
    ).set_index(["id", "date"])
    with pytest.raises(VaxlabelError, match=r"row 0: .*ambiguous.*Z$"):
        client.push(frame[:1])
    assert client.push(frame) == 2
    consume()
    results = [(result.id, result.created_at, result.meta) for result in client.follow()]
    assert results == [("7", "2021-04-03", {}), ("9", "2021-04-25", {})]


def test_results_that_have_left_redis_do_not_spoil_later_pushes(client, consume, streams):
    client.push("trimmed")
    consume()
    streams.redis.xtrim(streams.keys.labels, 0, approximate=False)
    with pytest.raises(VaxlabelError, match="not in Redis"):
        list(client.follow())
    client.push("later")
    consume()
    assert texts(client.follow()) == ["later"]
