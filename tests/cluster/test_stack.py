"""`vaxlabel up` and `serve run deploy.yaml`, with real Redis and real Ray Serve."""

import json
import os
import random
import re
import shutil
import signal
import socket
import urllib.error
import urllib.request
from contextlib import contextmanager
from ipaddress import ip_address
from types import SimpleNamespace

import psutil
import pytest
import yaml

from tests.support import tiny
from tests.support.processes import (
    ROOT,
    eventually,
    family_of,
    in_background,
    json_lines,
    survivors,
    vaxlabel,
)
from vaxlabel import Client
from vaxlabel_cluster.local_ray import private_ray_environment
from vaxlabel_cluster.ports import free_port
from vaxlabel_shared.streams.connection import connect

ANY_PORTS = ("--redis-port", 0, "--http-port", 0)


@contextmanager
def up(folder, *options):
    log = folder / "up.log"
    with in_background("vaxlabel", "up", "--dir", folder / "data", *ANY_PORTS, *options, log=log) as process:
        ready = eventually(
            lambda: re.search(r"^Ready.*Redis: (\S+) +HTTP: (\S+)", log.read_text(), re.M), process
        )
        yield SimpleNamespace(process=process, redis_url=ready[1], label_url=ready[2])


def posts_file(folder, count):
    rng = random.Random(count)
    words = [*tiny.CONCERN_WORDS.values(), *tiny.STANCE_WORDS.values()]
    rows = [{"id": number, "text": tiny.sentence(rng.choice(words), rng)} for number in range(count)]
    return tiny.write_table(folder / "posts.csv", [*rows, {"id": "ja", "text": "ワクチンがこわいです"}])


def post(url, body):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)


class TestRunningStack:
    @pytest.fixture(scope="class")
    @classmethod
    def stack(cls, tiny_models, tmp_path_factory):
        with up(tmp_path_factory.mktemp("stack"), *tiny_models) as running:
            yield running

    def test_pushed_posts_come_out_once_and_agree_with_label(self, stack, tiny_models, tmp_path):
        file = posts_file(tmp_path, 700)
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
        }
        with Client() as client:
            assert [each.concerns for each in client.results() if each.id == "good"] == [["rushed"]]

    def test_http_labels_one_post_or_many(self, stack):
        one = {"id": 7, "text": "we think that this vaccine is harmful"}
        status, result = post(stack.label_url, json.dumps(one).encode())
        assert (status, result["id"], result["concerns"]) == (200, "7", ["side-effect"])
        assert post(stack.label_url, json.dumps([one, one]).encode()) == (200, [result, result])
        assert post(stack.label_url, b'[{"text": "a"}, {}]') == (422, {"detail": "post 1: text: is missing"})
        assert post(stack.label_url, None)[0] == 405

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


def test_stopping_under_load_leaves_no_process_and_a_restart_finishes_the_work(tiny_models, tmp_path):
    with up(tmp_path, *tiny_models) as stack:
        family = family_of(stack.process)
        vaxlabel("push", posts_file(tmp_path, 20_000))
        stack.process.send_signal(signal.SIGTERM)
        assert stack.process.wait(120) == 0
        assert survivors(family) == []
    assert "no stack is running" in vaxlabel("status", expect=2).stderr
    with up(tmp_path, *tiny_models) as stack:
        family = family_of(stack.process)
        with Client() as client:
            eventually(lambda: json.loads(vaxlabel("status", "--json").stdout)["labelled_posts"] >= 20_001)
            assert sorted(each.id for each in client.results()) == sorted([*map(str, range(20_000)), "ja"])
        os.killpg(stack.process.pid, signal.SIGINT)  # as Ctrl-C does
        assert stack.process.wait(120) == 0
        assert survivors(family) == []


def test_up_names_the_cause_when_a_deployment_fails(concern_model, tmp_path):
    broken = shutil.copytree(concern_model, tmp_path / "broken")
    (broken / "heads.safetensors").write_bytes(b"cut short")
    options = ("--dir", tmp_path / "data", *ANY_PORTS, "--only", "concern", "--concern-model", broken)
    done = vaxlabel("up", *options, expect=2)
    assert re.search("did not come up. Concern: .*broken", done.stderr)
    assert "Ready" not in done.stdout


def test_up_refuses_a_port_that_is_taken(tiny_models, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = ("--http-port", 0, "--redis-port", taken.getsockname()[1])
        assert "--redis-port" in vaxlabel("up", "--dir", tmp_path, *ports, *tiny_models, expect=2).stderr


def test_serve_run_labels_a_plain_entry(concern_model, emotion_model, redis_url, streams, tmp_path):
    config = yaml.safe_load((ROOT / "deploy.yaml").read_text())
    assert config["http_options"]["host"] == "127.0.0.1"
    config["http_options"]["port"] = free_port()
    config["applications"][0]["args"] |= {
        "concern_model": str(concern_model),
        "emotion_model": str(emotion_model),
    }
    (tmp_path / "deploy.yaml").write_text(yaml.safe_dump(config))
    streams.redis.xadd("vaxlabel:tweets", {"id": "1", "text": "they say that this vaccine was untested"})
    with private_ray_environment() as private:
        environment = os.environ | private | {"VAXLABEL_REDIS_URL": redis_url, "RAY_ADDRESS": "local"}
        with in_background(
            "serve", "run", tmp_path / "deploy.yaml", log=tmp_path / "log", env=environment
        ) as serve:
            [[result]] = eventually(lambda: list(streams.results()), serve)
    assert (result["id"], result["stance"], result["concerns"]) == ("1", "anti", ["rushed"])
    assert set(result["emotions"]) == {"writer", "reader"}
