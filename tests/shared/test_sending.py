"""What a push leaves out because an earlier one sent it, and when it waits."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import orjson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.processes import eventually
from tests.support.pumping import TEXTS, drained, labelled, pumping
from vaxlabel_shared.batching import batched
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.sending import RecordChangedError, Sender


def start(streams, texts, size=2, again=False, source="file"):
    sender = Sender(streams.redis, streams.keys)
    batches = batched((orjson.dumps({"text": text}) for text in texts), size, 10**6, len)
    return sender, sender.send(sender.unsent(batches, source, again))


def push(streams, texts, size=2, again=False, dies_after=None, source="file"):
    sender, sending = start(streams, texts, size, again, source)
    list(islice(sending, dies_after))
    if dies_after is None:
        sender.finish(remember=True)


def in_stream(streams):
    entries = streams.redis.xrange(streams.keys.tweets)
    return "".join(post["text"] for _, fields in entries for post in orjson.loads(fields[b"batch"]))


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab\n", max_size=20), st.lists(st.tuples(st.integers(1, 5), st.none() | st.integers(0, 4))))
def test_however_often_a_push_dies_each_post_is_sent_once(streams, texts, runs):
    streams = Streams(streams.redis, Keys(uuid.uuid4().hex))
    for size, dies_after in [*runs, (3, None)]:  # a pipe is cut into other batches each time
        push(streams, texts, size, dies_after=dies_after)
    assert in_stream(streams) == texts


@pytest.mark.parametrize(
    ("later", "sent"),
    [
        (["abc"], ""),
        (["abcde", "abc", "abcde"], "de"),
        (["ab"], "ab"),
        (["abx", "abc"], "abx"),
        (["xabc"], "xabc"),
    ],
    ids=["same", "grown", "shorter", "changed", "another"],
)
def test_only_all_of_an_earlier_push_is_left_out(streams, later, sent):
    for texts in ["abc", *later]:
        push(streams, texts)
    assert in_stream(streams) == "abc" + sent


def test_another_file_with_the_same_posts_only_resumes_an_unfinished_push(streams):
    push(streams, "abc", dies_after=1)
    push(streams, "abc", source="moved")
    push(streams, "abc", source="copy")
    assert in_stream(streams) == "abc" * 2


def test_a_push_with_again_can_be_resumed_too(streams):
    push(streams, "abcde")
    push(streams, "abcde", again=True, dies_after=1)
    push(streams, "abcde", again=True)
    assert in_stream(streams) == "abcde" * 2


def test_what_went_to_a_deleted_stream_is_sent_again(streams):
    push(streams, "abc")
    streams.redis.delete(streams.keys.tweets)
    push(streams, "abc")
    push(streams, "abc")
    assert in_stream(streams) == "abc"


def test_a_push_that_another_has_overtaken_stops(streams):
    _, sending = start(streams, "abcdef")
    next(sending)
    push(streams, "abcdef")
    with pytest.raises(RecordChangedError):
        next(sending)
    assert in_stream(streams) == "abcdef"


@pytest.mark.parametrize(("max_backlog", "full", "notice"), [(256, False, "backlog"), (0, True, "full")])
def test_a_push_waits_for_room(redis_url, streams, caplog, max_backlog, full, notice):
    streams.redis.config_set("maxmemory", int(full))
    with ThreadPoolExecutor(1) as thread:
        pushed = thread.submit(list, streams.push((Post(text=text) for text in TEXTS), max_backlog))
        eventually(lambda: notice in caplog.text or pushed.done())
        waiting = streams.backlog().posts
        streams.redis.config_set("maxmemory", 0)
        with pumping(redis_url):
            pushed.result()
            drained(streams)
    assert waiting == max_backlog
    assert labelled(streams) == TEXTS
