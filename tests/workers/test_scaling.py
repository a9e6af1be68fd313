"""One GPU cluster, from no worker to two and back, with Ray's logical GPUs. Its steps build on each other."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import BIN, ROOT, eventually, in_background, kill_family, vaxlabel
from vaxlabel_cluster.local_ray import private_ray_environment
from vaxlabel_cluster.ports import free_port
from vaxlabel_shared.streams.keys import GROUP
from vaxlabel_workers.models.folder import open_model
from vaxlabel_workers.serve.remote_pipeline import LARGE_BATCH_POSTS
from vaxlabel_workers.serve.scaling import BATCHES_PER_REPLICA

pytestmark = pytest.mark.several_nodes

PASSWORD = "correct-horse-battery"
# Long, so that the tiny models and not the Consumer are the slowest part.
TEXT = "they say that this vaccine was untested, and we think that it is harmful today. " * 4


class Service:
    def __init__(self, holder, environment, streams, folder, models):
        self.holder, self.environment, self.streams, self.folder = holder, environment, streams, folder
        self.args = models | {"upscale_delay_s": 0, "downscale_delay_s": 1}
        self.http_port, self.metrics_port = free_port(), free_port()
        self.sent = self.sent_posts = 0

    def add_node(self, **options):
        print(json.dumps(options), file=self.holder.stdin, flush=True)
        line = next(line for line in self.holder.stdout if line.startswith("address "))
        self.environment["RAY_ADDRESS"] = line.split()[1]

    def file(self, **args):
        config = yaml.safe_load((ROOT / "deploy.yaml").read_text())
        config["http_options"]["port"] = self.http_port
        config["applications"][0]["args"] |= self.args | args
        (file := self.folder / "deploy.yaml").write_text(yaml.safe_dump(config))
        return file

    def start(self, program, *arguments):
        return in_background(program, *arguments, log=self.folder / f"{program}.log", env=self.environment)

    def report(self):
        stored = self.streams.redis.get(self.streams.keys.replicas)
        return json.loads(stored) if stored else {"replicas": {}, "models": [], "problems": []}

    def has_problem(self, words):
        return any(words in problem for problem in self.report()["problems"])

    def replicas(self):
        return [self.report()["replicas"].get(name) for name in ("Concern", "Emotion")]

    def in_progress(self):
        return self.streams.redis.xpending(self.streams.keys.tweets, GROUP)["pending"]

    def finished(self):
        return self.streams.redis.xlen(self.streams.keys.labels)

    def feed_until(self, condition, entries, posts):
        def fed():
            while self.sent - self.finished() < entries:
                batch = [{"id": f"{self.sent}.{place}", "text": TEXT} for place in range(posts)]
                self.streams.redis.xadd(self.streams.keys.tweets, {"batch": json.dumps(batch)})
                self.sent, self.sent_posts = self.sent + 1, self.sent_posts + posts
            return condition()

        eventually(fed)

    def under_backlog(self, condition):
        # Entries as large as any batch, so that those in progress count batches.
        self.feed_until(condition, 2 * BATCHES_PER_REPLICA + 1, LARGE_BATCH_POSTS)

    def in_mid_stream(self, condition):
        self.feed_until(condition, 2, 4)

    def results(self, entries):
        return [result for _, fields in entries for result in json.loads(fields[b"results"])]

    def newest_model(self):
        newest = self.results(self.streams.redis.xrevrange(self.streams.keys.labels, count=1))
        return newest and newest[0]["models"]["concern"]

    def scrape(self, token):
        url, headers = f"http://127.0.0.1:{self.metrics_port}/metrics", {"Authorization": f"Bearer {token}"}
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
            return response.read().decode()

    def metric(self, name):
        lines = self.scrape(self.environment["RAY_AUTH_TOKEN"]).splitlines(keepends=True)
        families = text_string_to_metric_families("".join(line for line in lines if "ray_vaxlabel_" in line))
        samples = itertools.chain.from_iterable(family.samples for family in families)
        values = [sample.value for sample in samples if sample.name == f"ray_vaxlabel_{name}"]
        return sum(values) if values else None


def change_spec(folder, **changes):
    """Returns the changed model's name in results."""
    spec = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(spec | changes))
    return open_model(folder, spec["task"]).identity


@pytest.fixture
def service(concern_model, emotion_model, redis_url, streams, tmp_path):
    streams.redis.execute_command("ACL", "SETUSER", "service", "on", f">{PASSWORD}", "~*", "+@all")
    models = {
        "concern_model": str(shutil.copytree(concern_model, tmp_path / "concern")),
        "emotion_model": str(shutil.copytree(emotion_model, tmp_path / "emotion")),
    }
    change_spec(tmp_path / "emotion", languages=["ja"])  # so that only Concern has a reason to grow
    # A short path, since Ray's sockets lie beneath it.
    with private_ray_environment() as private, tempfile.TemporaryDirectory() as ray_folder:
        environment = os.environ | private
        environment |= {
            "VAXLABEL_REDIS_URL": redis_url.replace("//", f"//service:{PASSWORD}@"),
            "VAXLABEL_CACHED_POSTS": "0",  # every post here has the same text
            "RAY_SERVE_USE_PACK_SCHEDULING_STRATEGY": "1",  # as on AWS
            "RAY_TMPDIR": ray_folder,
            "RAY_metrics_report_interval_ms": "1000",
        }
        command = [sys.executable, ROOT / "tests/support/logical_cluster.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, **pipes) as holder:
            try:
                yield Service(holder, environment, streams, tmp_path, models)
            finally:
                kill_family(holder)


def test_a_gpu_cluster_scales_from_no_workers_and_takes_new_models_in_mid_stream(service):
    head = {"num_cpus": 2, "resources": {"vaxlabel_max_gpus": 2}, "include_dashboard": False}
    service.add_node(metrics_export_port=service.metrics_port, **head)
    models_wait_for_a_gpu_although_the_head_has_cores(service)
    a_backlog_asks_for_another_node_and_widens_the_window(service)
    shut = new_thresholds_at_the_same_path_roll_out(service)
    a_missing_model_is_refused_before_serve_hears_of_it(service)
    the_idle_replica_goes(service)
    serve_run_names_a_misspelt_key_and_the_old_replicas_carry_on(service)
    opened = a_changed_file_rolls_out(service)
    every_post_has_one_result_that_names_its_model(service, shut, opened)
    no_log_holds_the_password(service)


def models_wait_for_a_gpu_although_the_head_has_cores(service):
    with service.start("vaxlabel", "deploy", service.file()) as deploy:
        eventually(lambda: service.has_problem("Concern has 0 of 1 replicas running"), deploy)
        assert service.has_problem("waits for a node with a free GPU")
        eventually(lambda: "{'GPU': 0.5}: 2+ pending" in autoscaler_status(service), deploy)
        service.add_node(num_cpus=2, num_gpus=1)
        assert deploy.wait() == 0
    eventually(lambda: service.has_problem("Concern was given a GPU but runs on the CPU"))
    assert all("on OpenVINO" in model for model in service.report()["models"])


def autoscaler_status(service):
    return subprocess.run(
        [BIN / "ray", "status"], env=service.environment, capture_output=True, text=True
    ).stdout


def a_backlog_asks_for_another_node_and_widens_the_window(service):
    service.streams.redis.xadd(service.streams.keys.tweets, {"id": "no text"})
    service.under_backlog(lambda: service.has_problem("has 1 of 2 replicas running"))
    eventually(lambda: service.finished() == service.sent)  # leaves the cores to the starting node
    service.add_node(num_cpus=2, num_gpus=1)
    service.under_backlog(lambda: service.replicas() == [2, 1])
    service.under_backlog(lambda: service.in_progress() >= 2 * BATCHES_PER_REPLICA)
    for name in ("backlog_entries", "backlog_posts", "backlog_age_seconds", "labelled_posts_total"):
        service.under_backlog(lambda name=name: service.metric(name))
    assert service.metric("latency_seconds_count") > 0
    assert service.metric("rejected_posts_total") == 1
    assert service.metric("redelivered_entries_total") == 0
    with pytest.raises(urllib.error.HTTPError, match=r"40[13]"):
        service.scrape("not the token")


def new_thresholds_at_the_same_path_roll_out(service):
    folder = service.folder / "concern"
    assert service.newest_model() == open_model(folder, "concern").identity
    shut = change_spec(folder, gate_threshold=1)
    service.in_mid_stream(lambda: service.newest_model() == shut)
    return shut


def a_missing_model_is_refused_before_serve_hears_of_it(service):
    file = service.file(concern_model=str(service.folder))
    assert "is not a model" in vaxlabel("deploy", file, env=service.environment, expect=2).stderr


def the_idle_replica_goes(service):
    eventually(lambda: service.replicas() == [1, 1])
    assert not service.has_problem("refused")


def serve_run_names_a_misspelt_key_and_the_old_replicas_carry_on(service):
    file = service.file(reclaim_after_s=21)
    file.write_text(file.read_text().replace("route_prefix", "route_prefx"))
    with service.start("serve", "run", file) as serve:
        eventually(lambda: service.has_problem("applications.0.route_prefx: no such setting"), serve)
    before = service.finished()
    service.in_mid_stream(lambda: service.finished() > before)
    assert service.replicas() == [1, 1]


def a_changed_file_rolls_out(service):
    folder = shutil.copytree(service.folder / "concern", service.folder / "next")
    opened = change_spec(folder, gate_threshold=0)
    with service.start("vaxlabel", "deploy", service.file(concern_model=str(folder))) as deploy:
        service.in_mid_stream(lambda: deploy.poll() is not None)
        assert deploy.returncode == 0
    service.in_mid_stream(lambda: service.newest_model() == opened)
    return opened


def every_post_has_one_result_that_names_its_model(service, shut, opened):
    eventually(lambda: service.finished() >= service.sent and not service.in_progress())
    results = service.results(service.streams.redis.xrange(service.streams.keys.labels))
    assert len(results) == len({result["id"] for result in results}) == service.sent_posts
    assert service.streams.redis.xlen(service.streams.keys.rejected) == 1
    outcomes = {(result["models"]["concern"], result["stance"] == "anti") for result in results}
    assert len(outcomes) == 3
    assert {(shut, False), (opened, True)} < outcomes


def no_log_holds_the_password(service):
    logs = [
        file for file in Path(service.environment["RAY_TMPDIR"]).glob("ray/*/logs/**/*") if file.is_file()
    ]
    assert any("Consumer" in file.name for file in logs)
    assert not [
        file for file in [*logs, *service.folder.glob("*.log")] if PASSWORD.encode() in file.read_bytes()
    ]
