import json
import time

import pytest

from tests.support.pumping import send
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.status import read_status

HEALTH = {"replicas": {"Consumer": 1}, "models": ["a model"], "problems": []}


@pytest.fixture
def healthy(streams):
    streams.redis.set(streams.keys.replicas, json.dumps(HEALTH))
    assert read_status(streams).problems == []
    return streams


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        (["DEL vaxlabel:replicas"], "No Consumer is running"),
        (['SET vaxlabel:replicas {"problems":["Concern_failed"]}'], "Concern_failed"),
        (["XADD vaxlabel:tweets {old} text a"], "none has been labelled for 10 minutes"),
        (
            ["XADD vaxlabel:tweets {old} text a", "XADD vaxlabel:progress * total 1 added 1"],
            "has waited 10 minutes",
        ),
        (["XADD vaxlabel:tweets MAXLEN 1 * text a"] * 3, "lost before they were labelled: 2,"),
        (["CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru"], "may delete whole streams"),
        (["CONFIG SET maxmemory 1"], "Redis is full"),
        (["CONFIG SET appendonly no"], "no append-only file"),
    ],
)
def test_status_says_what_is_wrong(healthy, commands, words):
    for command in commands:
        healthy.redis.execute_command(*command.replace("{old}", f"{int(time.time() - 600) * 1000}-0").split())
    [problem] = read_status(healthy).problems
    assert words in problem


def test_the_backlog_is_given_in_posts(streams):
    send(streams)
    assert read_status(streams).backlog_posts == 600
    streams.redis.delete(streams.keys.tweets)
    list(streams.push([Post(text="a")] * 256 * 100))
    assert read_status(streams).backlog_posts == 25_600
