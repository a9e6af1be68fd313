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
        (["XADD vaxlabel:progress * total 1 added 1 rejected 20"], "rejected: 20 of 21"),
        (
            [
                "XADD vaxlabel:tweets {older} text a",
                "XGROUP CREATE vaxlabel:tweets labellers $",
                "XGROUP CREATE vaxlabel:tweets audit 0",
                "HSET vaxlabel:ledger added 1 settled 1 first {older}",
            ],
            "The group audit is 3 hours behind",
        ),
        (["CONFIG SET maxmemory 1"], "Redis is full"),
        (["CONFIG SET appendonly no"], "no append-only file"),
    ],
)
def test_status_says_what_is_wrong(healthy, commands, words):
    old, older = (f"{int(time.time() - age_s) * 1000}-0" for age_s in (600, 3 * 3600))
    for command in commands:
        healthy.redis.execute_command(*command.replace("{old}", old).replace("{older}", older).split())
    [problem] = read_status(healthy).problems
    assert words in problem


def test_the_backlog_is_given_in_posts(streams):
    send(streams)
    assert read_status(streams).backlog_posts == 600
    streams.redis.delete(streams.keys.tweets)
    list(streams.push([Post(text="a")] * 256 * 100))
    assert read_status(streams).backlog_posts == 25_600
