"""The service as a cluster runs it: Redis, the archiver, a Ray head that runs no model, and a worker node."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from benchmarks.chaos.traffic import ChaosError
from benchmarks.chaos.wire import Wire
from tests.support.processes import BIN, ROOT, family_of, kill_family
from vaxlabel_cluster.child import Child
from vaxlabel_cluster.local_redis import server_command
from vaxlabel_cluster.ports import LOOPBACK, free_port

KEPT_RESULTS = 1000  # so that trimming goes on all through the run

Wait = Callable[[Callable[[], object], str], None]


class Service:
    def __init__(self, folder: Path, args: dict[str, object], url_options: str, redis_port: int, wait: Wait):
        self.folder, self.archive, self.args = folder, folder / "archive", args
        self._redis_port, self._wait = redis_port, wait
        self.wire = Wire(self._redis_port)
        os.environ["VAXLABEL_REDIS_URL"] = f"redis://{LOOPBACK}:{self.wire.port}/0{url_options}"
        self.replicas = 1
        self._parts: dict[str, Child] = {}
        self._starts: Counter[str] = Counter()

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}-{self._starts[name]}.log"

    def _start(self, name: str, *command: object) -> Child:
        self._starts[name] += 1
        with self._log(name).open("wb") as log:
            self._parts[name] = Child(list(map(str, command)), log)
        return self._parts[name]

    def _start_node(self, kind: str, tries: int = 3) -> None:
        node, log = self._start(kind, sys.executable, "-m", "benchmarks.chaos.node", kind), self._log(kind)
        self._wait(lambda: not node.is_running() or b"node is up" in log.read_bytes(), f"Ray's {kind}")
        if not node.is_running() and tries > 1:  # on a busy machine, a raylet gives up on its own agents
            self._start_node(kind, tries - 1)
        self._check(kind)

    def _check(self, name: str) -> None:
        if self._parts[name].process.poll():
            raise ChaosError(f"{name} failed:\n{self._log(name).read_text()[-2000:]}")

    def start_redis(self) -> None:
        # With the default, a killed Redis may itself lose writes that it has confirmed.
        self._start("redis", *server_command(self.folder, self._redis_port), "--appendfsync", "always")

    def start_archiver(self) -> None:
        options = ("--follow", "-o", self.archive, "--keep", KEPT_RESULTS)
        self._start("archiver", BIN / "vaxlabel", "export", *options)

    def start_worker(self) -> None:
        self._start_node("worker")

    def start(self) -> None:
        self.start_redis()
        self.start_archiver()
        os.environ["RAY_ADDRESS"], self._http_port = f"{LOOPBACK}:{free_port()}", free_port()
        self._start_node("head")
        self.start_worker()
        self.deploy()

    def deploy(self) -> None:
        config = yaml.safe_load((ROOT / "deploy.yaml").read_text())
        config["http_options"]["port"] = self._http_port
        [app] = config["applications"]
        app["args"] |= self.args
        fixed = {"min_replicas": self.replicas, "max_replicas": self.replicas}
        app["deployments"] = [
            {"name": "Consumer", "num_replicas": self.replicas},
            *({"name": name, "autoscaling_config": dict(fixed)} for name in ("Concern", "Emotion")),
        ]
        (self.folder / "deploy.yaml").write_text(yaml.safe_dump(config))
        self.run("deploy", self.folder / "deploy.yaml")

    def launch(self, command: str, *arguments: object) -> Child:
        return self._start(command, BIN / "vaxlabel", command, *arguments)

    def run(self, command: str, *arguments: object) -> None:
        child = self.launch(command, *arguments)
        self._wait(lambda: not child.is_running(), f"`vaxlabel {command}`")
        self._check(command)
        self.stop(command)

    def replicas_of(self, deployment: str) -> list[psutil.Process]:
        found = []
        for process in family_of(self._parts["head" if deployment == "Consumer" else "worker"].process):
            with suppress(psutil.Error):
                if f"ServeReplica:vaxlabel:{deployment}" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill(self, *names: str) -> None:
        """SIGKILL for every process of these parts, or of all."""
        for name in names or list(self._parts):
            with self._parts.pop(name) as child:
                kill_family(child.process)

    def stop(self, name: str) -> None:
        with self._parts.pop(name):
            pass
