import subprocess

from tests.support.processes import eventually, in_background


def test_a_live_pipe_is_sent_as_it_comes(redis_url, streams, tmp_path, monkeypatch):
    monkeypatch.setenv("VAXLABEL_REDIS_URL", redis_url)
    with (
        in_background("vaxlabel", "push", "-", log=tmp_path / "log", stdin=subprocess.PIPE) as push,
        push.stdin,
    ):
        push.stdin.write(b'{"text": "a"}\n' * 3)
        push.stdin.flush()
        eventually(lambda: streams.redis.xlen(streams.keys.tweets), push)
        push.terminate()
        assert push.wait(30) == 130
    assert (tmp_path / "log").read_text().strip() == "Posts sent: 3"
