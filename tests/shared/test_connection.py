"""TLS, ACL users, and passwords that must never be shown."""

import asyncio
import re
import traceback

import pytest
import trustme

from tests.support.processes import ROOT, eventually
from tests.support.pumping import TEXTS, drained, labelled, pumping, rejected, send
from tests.support.redis_faults import killable_redis
from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect, connect_async
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.requeue import requeue
from vaxlabel_shared.streams.status import read_status


def test_the_documented_acl_user_works_over_tls(tmp_path):
    authority, port = trustme.CA(), free_port(0, "")
    authority.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(own := tmp_path / "redis.pem")
    tls = ["--tls-port", port, "--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no"]
    [rules] = re.findall(r"ACL SETUSER vaxlabel on >PASSWORD (.+)", (ROOT / "docs/streams.md").read_text())
    with killable_redis(tmp_path, *tls) as server, connect(server.url) as admin:
        admin.execute_command("ACL", "SETUSER", "vaxlabel", "on", ">p@ss/word", *rules.split())
        unverified = f"rediss://vaxlabel:p%40ss%2Fword@{LOOPBACK}:{port}/0"
        with pytest.raises(VaxlabelError, match="certificate verify failed"):
            connect(unverified)
        url = f"{unverified}?ssl_ca_certs={trusted}"
        streams = Streams(connect(url), Keys("vaxlabel"))
        list(streams.push(Post(text=text) for text in TEXTS))
        send(streams, [""])
        with pumping(url):
            drained(streams)
        assert (labelled(streams), len(rejected(streams)), requeue(streams)) == (TEXTS, 1, 1)
        assert read_status(streams).labelled_posts == len(TEXTS)
        assert admin.execute_command("ACL", "LOG") == []
        admin.execute_command("ACL", "SETUSER", "vaxlabel", "-info")
        assert any("may not run INFO" in problem for problem in read_status(streams).problems)


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hush@{}/0",
        "redis://nobody:hush@{}/0",
        "redis://{}/0?password=hush",
        "redis://{}/0?password=a@hush",
        "redis://{}/0?pasword=hush",
        "redis://{}/0?socket_timeout=hush",
        "redis://:hush/hush@{}",
        "redis://:hush#hush@{}",
        "redis://:[hush]@{}",
        "http://:hush@{}",
        "hush",
    ],
)
def test_errors_never_show_the_password(redis_url, url):
    with pytest.raises(VaxlabelError) as caught:
        connect(url.format(redis_url.split("/")[2]))
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_a_consumer_with_a_wrong_password_logs_why_but_not_the_password(redis_url, caplog):
    with pumping(redis_url.replace("://", "://someone:hush@")):
        eventually(lambda: "invalid username-password pair" in caplog.text)
    assert "hush" not in caplog.text


def test_an_idle_read_ends_before_the_socket_times_out(redis_url):
    async def idle():
        async with connect_async(f"{redis_url}?socket_timeout=0.99") as redis:
            return await Inbox(redis, Keys("vaxlabel"), "consumer").read(1)

    assert asyncio.run(idle()) == []
