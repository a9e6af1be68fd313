"""cluster/machines.yaml for real: the commands of docs/cluster.md, from a laptop to a head and a worker."""

import json
import re
import shutil
import sys

import pyarrow.dataset
import pytest
import yaml

from tests.support.hosts import HOME, eventually, laptop_and_servers, why_no_hosts
from tests.support.processes import ROOT, json_lines
from vaxlabel_cluster.local_redis import find_server

pytestmark = [pytest.mark.several_nodes, pytest.mark.skipif(bool(why := why_no_hosts()), reason=str(why))]

FILE = "cluster/machines.yaml"
TASKS = ("concern", "emotion")


class Cluster:
    def __init__(self, laptop, head, worker, models, cache):
        self.laptop, self.head, self.worker = laptop, head, worker
        self.pushed = []
        self.transcript = ""
        self.config = yaml.safe_load((ROOT / FILE).read_text())
        self.project = laptop.home / "project"
        self.project.mkdir()
        for name in self.config["file_mounts"].values():
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, self.project / name)

        self.config["auth"]["ssh_user"] = "root"
        self.config["setup_commands"][0] += f" VAXLABEL_VENV={sys.prefix} VAXLABEL_CACHE_DIR={cache}"
        self.config["setup_commands"][0] += " RAY_worker_niceness=0"  # other tests run beside this one
        for role in ("head", "worker"):
            self.config[f"{role}_start_ray_commands"][-1] += " --num-cpus=2 --object-store-memory=100000000"
        self.save_config()
        self.set_args(**{f"{task}_model": f"{HOME}/{task}" for task in TASKS})
        # Each machine's copy of a model bears the machine's name, so a result says where it was made.
        for host in (head, worker):
            for task, model in zip(TASKS, models, strict=True):
                spec = shutil.copytree(model, host.home / task) / "model.json"
                spec.write_text(json.dumps(json.loads(spec.read_text()) | {"name": host.name}))

    def save_config(self, head_options=""):
        start = [self.config["head_start_ray_commands"][0] + head_options]
        (self.project / FILE).write_text(yaml.safe_dump(self.config | {"head_start_ray_commands": start}))

    def set_args(self, **args):
        deploy = yaml.safe_load((self.project / "deploy.yaml").read_text())
        deploy["applications"][0]["args"] |= args
        (self.project / "deploy.yaml").write_text(yaml.safe_dump(deploy))

    def run(self, command, **options):
        """On the laptop."""
        output = self.laptop.run(f"cd project; {command}", **options)
        self.transcript += output
        return output

    def open_tunnel(self):
        self.run(f"ray rsync-down {FILE} '~/.vaxlabel/client-url' ~/.vaxlabel-cluster-url")
        self.run(f"ray exec {FILE} -p 6380 'sleep infinity' >~/tunnel.log 2>&1 &")
        eventually(lambda: ":6380 " in self.run("ss -Hltn"))

    def vaxlabel(self, arguments):
        return self.run(f"export VAXLABEL_REDIS_URL=$(cat ~/.vaxlabel-cluster-url); vaxlabel {arguments}")

    def push(self, options="--wait"):
        ids = [str(len(self.pushed) + number) for number in range(1500)]
        posts = (json.dumps({"id": each, "text": "they say the vaccine is untested"}) for each in ids)
        (self.project / "posts.jsonl").write_text("\n".join(posts))
        self.vaxlabel(f"push {options} posts.jsonl")
        self.pushed += ids

    def machines_that_labelled(self):
        """Of new posts. Every post so far must have one result."""
        earlier = set(self.pushed)
        self.push()
        self.vaxlabel("export -o results.jsonl")
        results = json_lines((self.project / "results.jsonl").read_text())
        assert sorted(each["id"] for each in results) == sorted(self.pushed)
        assert all(each["concerns"] == ["rushed"] for each in results)
        new = [each for each in results if each["id"] not in earlier]
        return {model.partition("@")[0] for each in new for model in each["models"].values()}

    def archived(self):
        self.run(f"ray rsync-down {FILE} '~/vaxlabel-archive/' archive")
        files = list((self.project / "archive").glob("*.parquet"))
        return sorted(pyarrow.dataset.dataset(files).to_table()["id"].to_pylist())

    def wait_for_worker(self):
        """Until it runs a node of the head's present Ray."""
        session = self.head.run("basename $(readlink /tmp/ray/session_latest)").strip()
        eventually(lambda: any("raylet " in each and session in each for each in self.worker.processes()))


@pytest.fixture
def cluster(tmp_path, common_folder, concern_model, emotion_model):
    with laptop_and_servers(tmp_path, ["head", "worker"], [common_folder]) as (laptop, head, worker):
        yield Cluster(laptop, head, worker, (concern_model, emotion_model), common_folder / "cache")
        logs = "~/.vaxlabel/logs/* /tmp/ray/session_latest/logs/monitor.*"
        print(head.run(f"tail -n 40 {logs}", succeeds=None))  # pytest shows it if the test failed


def test_from_ray_up_through_a_reboot_to_ray_down(cluster):
    """One story, since every start of Ray takes long."""
    head, worker = cluster.head, cluster.worker
    head.run("echo '@yearly true' | crontab -")
    assert_one_line_names_a_managed_redis(cluster)
    assert_ray_comes_back_from_a_crash_during_the_deploy(head)

    cluster.run(f"ray up --yes {FILE}")  # over the running cluster, now with a Redis of its own
    cluster.open_tunnel()
    cluster.push()
    cluster.wait_for_worker()
    cluster.set_args(min_replicas=2)
    cluster.run(f"ray rsync-up {FILE} deploy.yaml '~/vaxlabel/deploy.yaml'")
    cluster.run(f"ray exec {FILE} 'serve run --non-blocking vaxlabel/deploy.yaml'")
    eventually(lambda: model_replicas(head) == model_replicas(worker) == 2)
    eventually(lambda: cluster.machines_that_labelled() == {"head", "worker"})

    assert_redis_is_durable(head)
    assert_secrets_are_kept(cluster)
    for host in (head, worker):
        assert_nothing_answers_without_a_credential(cluster.laptop, host)
    assert_a_refused_start_stops_nothing(cluster)

    cluster.push(options="")
    head.cut_power()
    head.boot(cluster.laptop)
    eventually(lambda: ":6380 " in head.run("ss -Hltn") and ":6380 " not in cluster.run("ss -Hltn"))
    cluster.open_tunnel()
    cluster.machines_that_labelled()
    cluster.wait_for_worker()

    eventually(lambda: cluster.archived() == sorted(cluster.pushed))
    cluster.run(f"ray down --yes {FILE}")
    assert not [each for each in head.processes() if re.search("supervisord|-server|raylet|gcs_", each)]
    assert head.run("crontab -l") == "@yearly true\n"


def assert_one_line_names_a_managed_redis(cluster):
    laptop, mounts = cluster.laptop, cluster.config["file_mounts"]
    users = "--user default off --user analyst on '>p@ss%$word' '~*' +@all"
    laptop.run(f"{find_server()} --bind {laptop.address} --daemonize yes --protected-mode no {users}")
    url = f"redis://analyst:p%40ss%25$word@{laptop.address}:6379/0"
    (laptop.home / ".vaxlabel-managed-redis-url").write_text(f"{url}\n")
    mounts |= yaml.safe_load(re.search(r"# (~/.vaxlabel/managed.*)", (ROOT / FILE).read_text())[1])
    cluster.save_config(" --include-dashboard=false")  # which is slow to start
    assert "$word" not in cluster.run(f"ray up --yes {FILE}")
    assert redis_url_of_ray(cluster.head) == url
    assert ":6380 " not in cluster.head.run("ss -Hltn")
    mounts.popitem()
    cluster.save_config()


def assert_ray_comes_back_from_a_crash_during_the_deploy(head):
    crashed = head.run("pgrep -x gcs_server")
    head.run(f"kill -9 {crashed}")
    eventually(lambda: head.run("pgrep -x gcs_server", succeeds=None) not in ("", crashed))


def assert_a_refused_start_stops_nothing(cluster):
    start, ray = ". .vaxlabel/env; python -m vaxlabel_cluster.node", "pgrep -x raylet"
    before = cluster.head.run(ray), cluster.worker.run(ray)
    deploy = cluster.head.home / "vaxlabel/deploy.yaml"
    deploy.write_text(deploy.read_text().replace("min_replicas", "min_replica"))
    assert "min_replica: no such setting" in cluster.head.run(f"{start} head true", succeeds=False)
    shutil.copy(cluster.project / "deploy.yaml", deploy)
    public = f"export SSH_CONNECTION='10.0.0.1 50000 1.2.3.4 22'; {start} worker true"
    assert "1.2.3.4 is a public address" in cluster.worker.run(public, succeeds=False)
    assert (cluster.head.run(ray), cluster.worker.run(ray)) == before


def assert_redis_is_durable(head):
    script = "import os, redis; print(redis.from_url(os.environ['VAXLABEL_REDIS_URL']).info())"
    info = head.run(f'. .vaxlabel/env; python -c "{script}"')
    assert "'aof_enabled': 1" in info
    assert "'maxmemory_policy': 'noeviction'" in info


def assert_nothing_answers_without_a_credential(laptop, host):
    shutil.copy(ROOT / "tests/support/knock.py", laptop.home)
    ports = set(re.findall(r":(\d+) ", host.run("ss -Hltn"))) - {"22"}
    answers = json.loads(laptop.run(f"python knock.py {host.outer_address} {' '.join(ports)}"))
    print(host.run("ss -Hltnp"), answers)
    assert answers["8080"] == "refused"
    assert {answers.get(port, "closed") for port in ("6380", "8000", "8265")} == {"closed"}
    assert set(answers.values()) <= {"closed", "refused"}, answers


def assert_secrets_are_kept(cluster):
    url = (cluster.head.home / ".vaxlabel/redis-url").read_text()
    password = re.fullmatch(r"redis://:(\w{64})@10\.0\.0\.1:6380/0", url)[1]
    assert password not in cluster.transcript
    for host in (cluster.head, cluster.worker):
        assert redis_url_of_ray(host) == url
        assert password not in "".join(host.processes())
        holders = host.run(f"grep -rlFs -D skip {password} ~ /tmp/ray", succeeds=None).split()
        assert f"{HOME}/.vaxlabel/redis-url" in holders
        assert {host.run(f"stat -c %a {file}").strip() for file in holders} == {"600"}, holders
        assert not [file for file in holders if "log" in file or file.endswith(".yaml")]


def model_replicas(host):
    return sum(
        bool(re.match("ray::ServeReplica:vaxlabel:(Concern|Emotion)", each)) for each in host.processes()
    )


def redis_url_of_ray(host):
    return re.search("VAXLABEL_REDIS_URL=(.*?)\0", host.run("cat /proc/$(pgrep -x raylet)/environ"))[1]
