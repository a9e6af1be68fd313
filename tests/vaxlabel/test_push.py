"""`push`, `status` and `requeue`, as a user runs them."""

import json
import subprocess

import pytest

from tests.support.processes import eventually, in_background, vaxlabel
from tests.support.pumping import TEXTS, drained, labelled, pumping, send


@pytest.fixture(autouse=True)
def _use_the_test_redis(redis_url, monkeypatch):
    monkeypatch.setenv("VAXLABEL_REDIS_URL", redis_url)


def test_a_live_pipe_is_sent_as_it_comes(streams, tmp_path):
    with (
        in_background("vaxlabel", "push", "-", log=tmp_path / "log", stdin=subprocess.PIPE) as push,
        push.stdin,
    ):
        push.stdin.write(b'{"text": "a"}\n' * 3)
        push.stdin.flush()
        eventually(lambda: streams.redis.xlen(streams.keys.tweets), push)
        push.terminate()
        assert push.wait(30) == 130
    assert "Posts sent: " in (tmp_path / "log").read_text()
    assert streams.backlog().posts == 3


def test_a_killed_push_is_finished_by_the_next_and_repeated_only_when_asked(redis_url, streams, tmp_path):
    file, log = tmp_path / "posts.csv", tmp_path / "log"
    file.write_text("\n".join(["text", *TEXTS, *TEXTS]))
    with in_background("vaxlabel", "push", file, "--max-backlog", 500, log=log) as push:
        eventually(lambda: "Waiting for the service" in log.read_text(), push)
    with pumping(redis_url):
        assert "Posts sent: 688" in vaxlabel("push", "--wait", file).stderr
        assert labelled(streams) == sorted(TEXTS * 2)
        assert "an earlier push sent them: 1,200 (--again" in vaxlabel("push", file).stderr
        vaxlabel("push", "--wait", "--again", file)
        assert labelled(streams) == sorted(TEXTS * 4)


def test_a_folder_pushed_again_sends_only_what_is_new_in_it(streams, tmp_path):
    (folder := tmp_path / "posts").mkdir()
    (folder / "b.csv").write_text("text\nold\nolder\n")
    vaxlabel("push", folder)
    (folder / "a.csv").write_text("text\nnew\n")
    assert "sent them: 2 " in vaxlabel("push", folder).stderr
    assert streams.backlog().posts == 3


@pytest.mark.parametrize(("post", "sent"), [({"text": "a"}, 2), ({"text": "a", "id": "1"}, 1)])
def test_the_same_line_in_a_later_pipe_is_new_unless_it_has_an_id(streams, post, sent):
    for _ in range(2):
        vaxlabel("push", "-", input=json.dumps(post))
    assert streams.backlog().posts == sent


def test_waiting_ends_in_failure_when_the_stream_is_deleted(streams, tmp_path):
    file, log = tmp_path / "posts.csv", tmp_path / "log"
    file.write_text("text\nhello\n")
    with in_background("vaxlabel", "push", "--wait", file, log=log) as push:
        eventually(lambda: "No Consumer" in log.read_text(), push)
        streams.redis.delete(streams.keys.tweets)
        assert push.wait(60) == 1
    assert "Entries lost" in log.read_text()


def test_status_and_requeue(redis_url, streams):
    send(streams, ["fine", " "])
    with pumping(redis_url):
        drained(streams)
    assert "put back: 1" in vaxlabel("requeue").stderr
    shown = vaxlabel("status").stdout
    assert all(
        line in shown for line in ("about 1 posts", "Labelled  1", "Rejected  0", "Problem   No Consumer")
    )
