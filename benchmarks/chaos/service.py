"""The service as a cluster runs it: Redis, the archiver, a Ray head that runs no model, and a worker node."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

from benchmarks.chaos import fragile
from benchmarks.chaos.wire import Wire
from tests.support.processes import BIN, ROOT, family_of, kill_family
from vaxlabel_cluster.child import Child
from vaxlabel_cluster.local_ray import keep_replicas_on_loopback
from vaxlabel_cluster.local_redis import server_command
from vaxlabel_cluster.ports import LOOPBACK, free_port

KEPT_RESULTS = 1000  # so that trimming goes on all through the run

Wait = Callable[[Callable[[], object], str], None]

_NODE_OPTIONS = (
    "--block",
    "--object-store-memory=200000000",
    "--dashboard-agent-listen-port=0",
    "--min-worker-port=0",
    "--max-worker-port=0",
)


class Service:
    def __init__(self, folder: Path, args: dict[str, object], url_options: str):
        self.folder, self.archive, self.args = folder, folder / "archive", args
        self._redis_port = free_port()
        self.direct_url = f"redis://{LOOPBACK}:{self._redis_port}/0"
        self.wire = Wire(self._redis_port)
        os.environ["VAXLABEL_REDIS_URL"] = f"redis://{LOOPBACK}:{self.wire.port}/0{url_options}"
        self.replicas = 1
        self._parts: dict[str, Child] = {}

    def _start(self, name: str, *command: object) -> Child:
        with (self.folder / f"{name}.log").open("wb" if name == "head" else "ab") as log:
            self._parts[name] = Child(list(map(str, command)), log)
        return self._parts[name]

    def _start_node(self, name: str, hook: Callable[[], None], *options: str) -> None:
        setting = f"__RAY_WORKER_PROCESS_SETUP_HOOK_ENV_VAR={hook.__module__}.{hook.__name__}"
        self._start(name, "env", setting, BIN / "ray", "start", *_NODE_OPTIONS, *options)

    def start_redis(self) -> None:
        # With the default, a killed Redis may itself lose writes that it has confirmed.
        self._start("redis", *server_command(self.folder, self._redis_port), "--appendfsync", "always")

    def start_archiver(self) -> None:
        options = ("--follow", "-o", self.archive, "--keep", KEPT_RESULTS)
        self._start("archiver", BIN / "vaxlabel", "export", *options)

    def start_worker(self) -> None:
        self._start_node("worker", fragile.install, f"--address={os.environ['RAY_ADDRESS']}", "--num-cpus=4")

    def start(self, wait: Wait) -> None:
        self.start_redis()
        self.start_archiver()
        port, self._http_port = free_port(), free_port()
        os.environ["RAY_ADDRESS"] = f"{LOOPBACK}:{port}"
        options = ("--head", f"--port={port}", f"--ray-client-server-port={free_port()}", "--num-cpus=0")
        self._start_node("head", keep_replicas_on_loopback, *options, "--include-dashboard=false")
        wait(lambda: b"runtime started" in (self.folder / "head.log").read_bytes(), "Ray's head")
        self.start_worker()
        self.deploy(wait)

    def deploy(self, wait: Wait) -> None:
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
        self.run("deploy", self.folder / "deploy.yaml", wait=wait)

    def launch(self, command: str, *arguments: object) -> Child:
        return self._start(command, BIN / "vaxlabel", command, *arguments)

    def run(self, command: str, *arguments: object, wait: Wait) -> None:
        with self.launch(command, *arguments) as child:
            wait(lambda: not child.is_running(), f"`vaxlabel {command}`")
        if status := self._parts.pop(command).process.returncode:
            raise subprocess.CalledProcessError(status, f"vaxlabel {command}")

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
