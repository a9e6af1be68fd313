"""`vaxlabel up`, with real Redis and real Ray Serve. test_chaos.py has the faults."""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from subprocess import PIPE

import psutil
import pyarrow.parquet as pq
import pytest

from tests.support.examples import run_examples
from tests.support.processes import eventually, family_of, json_lines, survivors, vaxlabel
from vaxlabel import Client
from vaxlabel.report.trial import trial_labeller
from vaxlabel_cluster.background_stack import background_stack
from vaxlabel_cluster.local_ray import descendants_besides
from vaxlabel_cluster.local_redis import local_redis
from vaxlabel_cluster.stack_address import find_http_url
from vaxlabel_shared.streams.connection import connect
from vaxlabel_workers.labelling.options import LabelOptions

WORDS = ["they", "say", "the", "vaccine", "is", "untested", "harmful", "greedy", "available", "wonderful"]


def posts(count):
    rng = random.Random(count)
    return [{"id": str(number), "text": " ".join(rng.choices(WORDS, k=12))} for number in range(count)]


def request(url, body=None, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, body and json.dumps(body).encode(), headers)) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)


def archived_ids(folder):
    files = (folder / "data" / "archive").glob("*.parquet")
    return [each for file in files for each in pq.ParquetFile(file).read(["id"])["id"].to_pylist()]


class TestRunningStack:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory):
        return tmp_path_factory.mktemp("stack")

    @pytest.fixture(scope="class")
    @classmethod
    def stack(cls, tiny_models, folder):
        with (
            (folder / "up.log").open("w") as log,
            background_stack(folder, *tiny_models, stderr=log) as running,
            pytest.MonkeyPatch.context() as patch,
        ):
            for name, value in running.environment.items():
                patch.setenv(name, value)
            yield running
            family = family_of(running.process)
            os.killpg(running.process.pid, signal.SIGINT)  # as Ctrl-C does
            assert (running.process.wait(120), survivors(family)) == (0, [])

    def test_pushed_posts_come_out_once_and_agree_with_label(self, stack, tiny_models, tmp_path):
        file, sent = tmp_path / "posts.jsonl", [*posts(700), {"id": "ja", "text": "ワクチンがこわいです"}]
        file.write_text("\n".join(map(json.dumps, sent)))
        before = len(json_lines(vaxlabel("export").stdout))
        vaxlabel("push", "--wait", file)
        streamed = json_lines(vaxlabel("export").stdout)[before:]
        direct = json_lines(vaxlabel("label", file, *tiny_models).stdout)
        assert len(direct) == 701
        assert sorted(streamed, key=lambda each: each["id"]) == sorted(direct, key=lambda each: each["id"])

    def test_a_bad_tweet_is_rejected_and_the_rest_of_its_batch_labelled(self, stack):
        batch = [{"id": "good", "text": "they say the vaccine is untested"}, {"id": "bad", "text": " "}]
        with connect(stack.redis_url) as redis:
            source = redis.xadd("vaxlabel:tweets", {"batch": json.dumps(batch)}).decode()
            eventually(lambda: redis.xlen("vaxlabel:rejected"))
        [rejected] = json_lines(vaxlabel("export", "--rejected").stdout)
        assert rejected == {
            "source": source,
            "index": 1,
            "reason": "text: is empty",
            "input": json.dumps(batch[1]),
            "form": "batch",
        }
        with Client() as client:
            assert [each.concerns for each in client.results() if each.id == "good"] == [["rushed"]]

    def test_http_labels_one_post_or_many(self, stack):
        url, one = stack.label_url, {"id": 7, "text": "we think that this vaccine is harmful"}
        status, result = request(url, one)
        assert (status, result["id"], result["concerns"]) == (200, "7", ["side-effect"])
        assert request(url, [one, one]) == (200, [result, result])
        assert request(url, one, Origin="https://page.example")[0] == 403
        assert request(f"{find_http_url()}/health") == (200, {"status": "ok"})
        with ThreadPoolExecutor(20) as threads:
            replies = threads.map(lambda post: request(url, post)[1], posts(20))
            assert [reply["id"] for reply in replies] == [post["id"] for post in posts(20)]

    def test_the_dashboard_tries_a_post_on_the_stacks_own_models(self, stack):
        text = "they say the vaccine is untested"
        assert trial_labeller(LabelOptions())(text) == request(stack.label_url, {"text": text})[1]

    def test_the_manuals_client_example_runs(self, stack):
        run_examples("docs/python.md", using="Client")

    def test_status_shows_counts_and_replicas(self, stack):
        def status():
            return json.loads(vaxlabel("status", "--json").stdout)

        before = status()["labelled_posts"]
        with Client() as client:
            client.push(["the vaccine is available today"] * 3)
            client.wait()
        assert status()["labelled_posts"] == before + 3
        eventually(lambda: status()["replicas"] == {"Api": 1, "Concern": 1, "Consumer": 1, "Emotion": 1})

    def test_listens_on_loopback_only(self, stack):
        def is_loopback(host):
            address = ip_address(host)
            return (getattr(address, "ipv4_mapped", None) or address).is_loopback

        listeners = [
            (process.name(), connection.laddr.ip)
            for process in survivors(family_of(stack.process))
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert len(listeners) > 4
        assert [(name, host) for name, host in listeners if not is_loopback(host)] == []

    def test_a_killed_archiver_is_started_again(self, stack, folder):
        family = survivors(family_of(stack.process))
        [archiver] = (each for each in family if "--follow" in each.cmdline() and each.cmdline()[0] != "sh")
        archiver.kill()
        with Client() as client:
            client.push({"id": "after the kill", "text": "the vaccine is available today"})
        eventually(lambda: "after the kill" in archived_ids(folder), stack.process)
        assert "The archiver ended" in (folder / "up.log").read_text()

    def test_says_when_trouble_starts_and_ends(self, stack, folder):
        with connect(stack.redis_url) as redis:
            redis.config_set("requirepass", "changed")
            eventually(lambda: "Nothing is being labelled" in (folder / "up.log").read_text(), stack.process)
            redis.shutdown()  # and comes back without the password
        story = "Nothing is being labelled.*Redis ended.*All is well again"
        eventually(lambda: re.search(story, (folder / "up.log").read_text(), re.S), stack.process)


def test_stopping_under_load_finishes_and_archives_what_is_in_hand(tiny_models, tmp_path):
    with background_stack(tmp_path, *tiny_models) as stack, Client(stack.redis_url) as client:
        family = family_of(stack.process)
        client.push(posts(20_000))
        stack.process.terminate()
        assert (stack.process.wait(120), survivors(family)) == (0, [])
    assert "no stack is running" in vaxlabel("status", expect=2, env=os.environ | stack.environment).stderr
    with local_redis(tmp_path / "data", 0) as url, connect(url) as redis:
        [group] = redis.xinfo_groups("vaxlabel:tweets")
        entries = redis.xrange("vaxlabel:tweets", b"(" + group["last-delivered-id"])
    waiting = [post["id"] for _, fields in entries for post in json.loads(fields[b"batch"])]
    assert group["pending"] == 0
    assert sorted(archived_ids(tmp_path) + waiting, key=int) == [post["id"] for post in posts(20_000)]


def test_redis_does_not_outlive_a_killed_parent(tmp_path):
    program = (
        "import sys, pathlib; from vaxlabel_cluster.local_redis import local_redis\n"
        "with local_redis(pathlib.Path(sys.argv[1]), 0) as url: input(url + '\\n')"
    )
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline().startswith("redis://")
        family = family_of(parent)
        parent.kill()
    eventually(lambda: not survivors(family))


def test_cleaning_up_after_ray_spares_what_an_earlier_child_has_started_since():
    earlier = psutil.Popen(["sh", "-c", "read _; sleep 600 & echo; wait"], stdin=PIPE, stdout=PIPE, bufsize=0)
    others = set(psutil.Process().children(recursive=True))
    with earlier, psutil.Popen(["cat"], stdin=PIPE) as later:
        earlier.stdin.write(b"\n")
        earlier.stdout.readline()
        [forked] = earlier.children()
        doomed = {process.pid for process in descendants_besides(others)}
        forked.kill()
    assert later.pid in doomed
    assert not doomed & {earlier.pid, forked.pid}


def test_up_names_the_cause_when_a_deployment_fails(concern_model, on_torch, monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_SERVE_MAX_PER_REPLICA_RETRY_COUNT", "1")
    broken = shutil.copytree(concern_model, tmp_path / "broken")
    (broken / "heads.safetensors").write_bytes(b"cut short")
    options = ("--redis-port", 0, "--http-port", 0, "--only", "concern", "--concern-model", broken)
    done = vaxlabel("up", "--dir", tmp_path / "data", *options, "--no-archive", expect=2)
    assert re.search("Concern did not come up: .*broken", done.stderr)
    assert "Ready" not in done.stdout


def test_up_refuses_a_port_that_is_taken(tiny_models, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = ("--http-port", 0, "--redis-port", taken.getsockname()[1])
        assert "--redis-port" in vaxlabel("up", "--dir", tmp_path, *ports, *tiny_models, expect=2).stderr
