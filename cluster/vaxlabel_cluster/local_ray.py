"""Starts a Ray cluster on this machine that listens on loopback and contacts nobody."""

import logging
import os
import secrets
import signal
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from vaxlabel_cluster.ports import LOOPBACK

# Past Ray's 100 kB, a batch and its results would go through the object store, which costs CPU.
BATCHES_INLINE = {"RAY_max_direct_call_object_size": "4000000"}

_ENVIRONMENT = BATCHES_INLINE | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",  # even when disabled, Ray would report that it is
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps the node on loopback
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_worker_niceness": "0",  # at Ray's 15, any busy program starves the workers past their timeouts
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "20",  # three tries of 5 s are too few on a busy machine
    # Ray's housekeeping shares the models' cores here. Without these it takes a sixth of one.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.5",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "2000",
    "RAY_task_events_report_interval_ms": "0",  # only Ray's dashboard reads them
    "RAY_event_stats": "0",
}
_OBJECT_STORE_BYTES = 512 * 1024**2
_EXIT_WAIT_S = 5


@contextmanager
def private_ray_environment() -> Iterator[dict[str, str]]:
    """The variables under which a new head stays on this machine."""
    with tempfile.TemporaryDirectory(prefix="vaxlabel-ray-") as home:
        # A head asks three clouds' metadata addresses where it is, unless its HOME has this file.
        # In the user's real home, Ray would take the file as the sign of a launched cluster.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        token = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
        yield (_ENVIRONMENT | {"HOME": home, "PYTHONUSERBASE": site.getuserbase(), "RAY_AUTH_TOKEN": token})


@contextmanager
def local_ray(metrics_port: int | None = None) -> Iterator[None]:
    """Enter this before anything imports Ray, which reads some variables only then."""
    home = str(Path.home())
    on_terminate = signal.getsignal(signal.SIGTERM)
    others = set(psutil.Process().children(recursive=True))
    with private_ray_environment() as environment:
        os.environ.update(environment)
        try:
            import ray

            ray.init(
                address="local",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                object_store_memory=_OBJECT_STORE_BYTES,
                _metrics_export_port=metrics_port,
                runtime_env={
                    "env_vars": {"HOME": home},
                    "worker_process_setup_hook": f"{__name__}.{keep_replicas_on_loopback.__name__}",
                },
            )
        finally:
            os.environ["HOME"] = home
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler prints a crash report
        try:
            yield
        finally:
            started = descendants_besides(others)
            ray.shutdown()
            _end(started)


def keep_replicas_on_loopback() -> None:
    """Runs in each worker. Serve opens a port on every interface for each replica, with no setting for it."""
    from ray._common import tls_utils

    add_port: Any = tls_utils.add_port_to_grpc_server
    tls_utils.add_port_to_grpc_server = lambda server, address: add_port(
        server, address.replace("[::]", LOOPBACK)
    )


def descendants_besides(others: set[psutil.Process]) -> set[psutil.Process]:
    """Nor what the others have started since, such as the shell that stops the archiver."""
    descendants = set(psutil.Process().children(recursive=True))
    for other in others:
        with suppress(psutil.NoSuchProcess):
            descendants.difference_update(other.children(recursive=True))
    return descendants - others


def _end(processes: set[psutil.Process]) -> None:
    """Workers outlive ray.shutdown() by some seconds, and busy ones by more."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, _EXIT_WAIT_S)
