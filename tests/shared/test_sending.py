"""What a push leaves out because an earlier one sent it, and when it waits."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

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


def start(streams, files, size=2, again=False):
    sender = Sender(streams.redis, streams.keys)

    def sending():
        for name, texts in files.items():
            batches = batched((orjson.dumps({"text": text}) for text in texts), size, 10**6, len)
            yield from sender.send(sender.unsent(batches, Path(name), again))

    return sender, sending()


def push(streams, texts, size=2, again=False, dies_after=None, source="file"):
    sender, sending = start(streams, texts if isinstance(texts, dict) else {source: texts}, size, again)
    list(islice(sending, dies_after))
    if dies_after is None:
        sender.finish()


def in_stream(streams):
    entries = streams.redis.xrange(streams.keys.tweets)
    return "".join(post["text"] for _, fields in entries for post in orjson.loads(fields[b"batch"]))


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(st.sampled_from("xyz"), st.text("ab\n", max_size=8)),
    st.lists(st.tuples(st.integers(1, 5), st.integers(0, 4))),
)
def test_however_often_a_push_dies_each_post_is_sent_once(streams, files, runs):
    streams = Streams(streams.redis, Keys(uuid.uuid4().hex))
    for size, dies_after in [*runs, (3, None), (2, None)]:  # a pipe is cut into other batches each time
        push(streams, files, size, dies_after=dies_after)
    assert sorted(in_stream(streams)) == sorted("".join(files.values()))


@pytest.mark.parametrize(
    ("later", "sent"),
    [
        (["abc"], ""),
        (["abcde", "abcde"], "de"),
        (["ab"], "ab"),
        (["abx", "abx"], "abx"),
        (["xabc"], "xabc"),
    ],
    ids=["same", "grown", "shorter", "changed", "another"],
)
def test_only_all_of_an_earlier_push_is_left_out(streams, later, sent):
    for texts in ["abc", *later]:
        push(streams, texts)
    assert in_stream(streams) == "abc" + sent


def test_each_file_counts_alone_whatever_it_is_pushed_with(streams):
    for files in ({"1": "abc", "2": "def"}, {"0": "xy", "1": "abcd", "2": "def"}, {"2": "def"}):
        push(streams, files)
    assert in_stream(streams) == "abcdef" + "xyd"


def test_a_growing_file_has_one_record_which_each_push_renews(streams):
    for length in range(1, 5):
        push(streams, "abcd"[:length])
    [key] = streams.redis.keys(streams.keys.pushes("*"))
    streams.redis.expire(key, 600)
    push(streams, "abcd")
    assert streams.redis.hlen(key) == 1
    assert streams.redis.ttl(key) > 600


def test_another_file_with_the_same_posts_only_resumes_an_unfinished_push(streams):
    push(streams, "abc", dies_after=1)
    push(streams, "abc", source="moved")
    push(streams, "abc", source="copy")
    assert in_stream(streams) == "abc" * 2


def test_a_push_with_again_can_be_resumed_too(streams):
    files = {"1": "ab", "2": "cde"}
    push(streams, files)
    push(streams, files, again=True, dies_after=2)
    push(streams, files, again=True)
    assert in_stream(streams) == "abcde" * 2


@pytest.mark.parametrize("also", [[], ["vaxlabel:ledger"]])
def test_what_went_to_a_deleted_stream_is_sent_again(streams, also):
    push(streams, "abc")
    streams.redis.delete(streams.keys.tweets, *also)
    push(streams, "abc")
    push(streams, "abc")
    assert in_stream(streams) == "abc"


def test_even_if_it_was_deleted_during_the_push(streams):
    sender, sending = start(streams, {"file": "abcd"})
    next(sending)
    streams.redis.delete(streams.keys.tweets)
    list(sending)
    sender.finish()
    push(streams, "abcd")
    assert in_stream(streams) == "cd" + "abcd"


def test_a_push_that_another_has_overtaken_stops(streams):
    _, sending = start(streams, {"file": "abcdef"})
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
