"""The whole service on one machine: Redis, Ray and the Serve app."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from vaxlabel_cluster.local_ray import local_ray
from vaxlabel_cluster.local_redis import local_redis
from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_cluster.stack_address import announced
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.connection import connect
from vaxlabel_workers.labelling.options import LabelOptions

_OLDEST_REDIS = 7
_OUR_ERROR = f"{VaxlabelError.__module__}.{VaxlabelError.__name__}: "

_log = logging.getLogger(__name__)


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
        return _deployment_problems("UNHEALTHY")


def _deployment_problems(status: str) -> list[str]:
    from ray import serve

    from vaxlabel_workers.serve.app import APP_NAME

    app = serve.status().applications.get(APP_NAME)
    return [
        f"{name}: {(each.message.strip() or status).splitlines()[-1].removeprefix(_OUR_ERROR)}"
        for name, each in (app.deployments if app else {}).items()
        if each.status == status
    ]


@contextmanager
def local_stack(options: LabelOptions, folder: Path, redis_port: int, http_port: int) -> Iterator[Stack]:
    """A port of 0 means any free one."""
    http_port = free_port(http_port, "--http-port")
    for task in options.tasks:
        for model in options.models_by_language(task).values():
            model.base_folder()  # a wrong name fails now, and a download shows its progress here
    with ExitStack() as running:
        if given := load_settings().redis_url:
            redis_url = given.get_secret_value()
        else:
            redis_url = running.enter_context(local_redis(folder, redis_port))
        _check_redis(redis_url)
        os.environ["VAXLABEL_REDIS_URL"] = redis_url
        _log.info("Starting Ray and the models. The first start also converts them, which can take minutes.")
        running.enter_context(local_ray())
        running.enter_context(_serving(options, http_port))
        running.enter_context(announced(redis_url))
        yield Stack(redis_url, f"http://{LOOPBACK}:{http_port}")


def _check_redis(url: str) -> None:
    with connect(url) as redis:
        version = str(redis.info("server")["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise VaxlabelError(f"Redis {version} is too old; vaxlabel needs {_OLDEST_REDIS}.0 or later")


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
        causes = _deployment_problems("DEPLOY_FAILED")
        raise VaxlabelError("a deployment did not come up. " + ("\n".join(causes) or str(error))) from None
    try:
        yield
    finally:
        _log.info("Finishing the posts in hand.")
        # Before anything else stops, since the Consumer needs the models to finish.
        with suppress(RayError, TimeoutError):
            serve.get_deployment_handle("Consumer", APP_NAME).drain.remote().result(timeout_s=DRAIN_S)
