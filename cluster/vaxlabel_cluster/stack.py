"""The whole service on one machine: Redis, the archiver, Ray and the Serve app."""

import hashlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vaxlabel_cluster.child import Child
from vaxlabel_cluster.local_ray import local_ray
from vaxlabel_cluster.local_redis import check_redis, local_redis
from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_cluster.stack_address import announced
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.connection import connect, without_credentials
from vaxlabel_workers.labelling.options import LabelOptions

_log = logging.getLogger(__name__)


class Ports(NamedTuple):
    """0 is any free one."""

    redis: int
    http: int
    metrics: int


@dataclass(frozen=True)
class Stack:
    redis_url: str
    http_url: str

    def watch(self) -> None:
        """Says when trouble starts and ends. Returns only by an exception: a signal's, or Ray's death."""
        import ray

        known: list[str] = []
        while any(node["Alive"] for node in ray.nodes()):
            if (problems := self._problems()) != known:
                _log.warning("\n".join(known := problems) or "All is well again.")
            time.sleep(2)
        raise VaxlabelError("Ray has died. Entries not yet labelled wait in Redis for the next start.")

    def _problems(self) -> list[str]:
        try:
            connect(self.redis_url).close()
        except VaxlabelError as error:
            return [f"Nothing is being labelled: {error}"]
        return _deployment_problems()


def _deployment_problems() -> list[str]:
    from ray.exceptions import RayError

    from vaxlabel_workers.serve.app import APP_NAME
    from vaxlabel_workers.serve.health import read_health

    try:
        return read_health(APP_NAME).problems
    except RayError:
        return ["Ray Serve's controller does not answer."]


def default_archive(folder: Path) -> Path:
    """Each Redis and stream prefix has its own, so that `export` never mixes two services' results."""
    settings = load_settings()
    if not settings.redis_url and settings.stream_prefix == "vaxlabel":
        return folder / "archive"
    server = without_credentials(settings.redis_url.get_secret_value()) if settings.redis_url else ""
    return folder / f"archive-{hashlib.sha256(f'{server} {settings.stream_prefix}'.encode()).hexdigest()[:8]}"


@contextmanager
def local_stack(options: LabelOptions, folder: Path, ports: Ports, archive: Path | None) -> Iterator[Stack]:
    http_port, metrics_port = free_port(ports.http, "--http-port"), free_port(ports.metrics, "--metrics-port")
    for task in options.tasks:
        for model in options.models_by_language(task).values():
            for network in model.networks:
                network.base_folder()  # a wrong name fails now, and a download shows its progress here
    with ExitStack() as running:
        if given := load_settings().redis_url:
            redis_url = given.get_secret_value()
        else:
            redis_url = running.enter_context(local_redis(folder, ports.redis, restart=True))
        check_redis(redis_url)
        os.environ["VAXLABEL_REDIS_URL"] = redis_url
        if archive:
            archive.mkdir(parents=True, exist_ok=True, mode=0o700)
            command = [sys.executable, sys.argv[0], "export", "--follow", "-o", str(archive)]
            running.enter_context(Child(command)).keep_running("The archiver")
        _log.info("Starting Ray and the models. The first start also converts them, which can take minutes.")
        running.enter_context(local_ray(metrics_port))
        running.enter_context(_serving(options, http_port))
        stack = Stack(redis_url, f"http://{LOOPBACK}:{http_port}")
        running.enter_context(announced(redis_url, stack.http_url))
        yield stack


@contextmanager
def _serving(options: LabelOptions, http_port: int) -> Iterator[None]:
    from ray import serve
    from ray.exceptions import RayError

    from vaxlabel_workers.serve.app import APP_NAME, DRAIN_S, build

    logging.getLogger("ray.serve").disabled = True
    try:
        serve.start(http_options={"host": LOOPBACK, "port": http_port})
    except (RayError, TimeoutError) as error:
        raise VaxlabelError(f"Ray Serve's HTTP proxy did not come up: {error}") from None
    try:
        serve.run(build(options.model_dump()), name=APP_NAME)
    except RuntimeError as error:
        raise VaxlabelError("\n".join(_deployment_problems()) or str(error)) from None
    try:
        yield
    finally:
        _log.info("Finishing the posts in hand.")
        # Before anything else stops, since the Consumer needs the models to finish.
        with suppress(RayError, TimeoutError):
            serve.get_deployment_handle("Consumer", APP_NAME).drain.remote().result(timeout_s=DRAIN_S)
