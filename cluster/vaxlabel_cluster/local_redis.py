"""Runs a Redis server on loopback, with an append-only file."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vaxlabel_cluster.child import Child
from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.streams.connection import connect

_PROGRAMS = ("redis-server", "valkey-server")
_OLDEST_REDIS = 7


def find_server() -> str:
    for folder in (None, Path(sys.prefix, "redis", "bin")):  # the second is where `make` may put it
        for program in _PROGRAMS:
            if found := shutil.which(program, path=folder):
                return found
    raise VaxlabelError(
        "found no redis-server or valkey-server on PATH. Install one (`make redis`, `apt-get install "
        "redis-server` or `brew install redis`), or name a running server in VAXLABEL_REDIS_URL."
    )


def check_redis(url: str) -> None:
    with connect(url) as redis:
        version = str(redis.info("server")["redis_version"])
    if int(version.split(".")[0]) < _OLDEST_REDIS:
        raise VaxlabelError(f"Redis {version} is too old; vaxlabel needs {_OLDEST_REDIS}.0 or later")


def server_command(folder: Path, port: int) -> list[str]:
    settings = {"bind": LOOPBACK, "port": port, "dir": folder.resolve(), "appendonly": "yes", "save": ""}
    return [find_server(), *(part for name, value in settings.items() for part in (f"--{name}", str(value)))]


@contextmanager
def local_redis(folder: Path, port: int, restart: bool = False) -> Iterator[str]:
    """Yields the server's URL. Its data stays in `folder` for the next start."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        lock = FileLock(folder / "redis.lock", timeout=0).acquire()
    except Timeout:
        raise VaxlabelError(f"another stack is using {folder}. Stop it, or choose another --dir.") from None
    with lock, (folder / "redis.log").open("wb") as log:
        port = free_port(port, "--redis-port")
        with Child(server_command(folder, port), log) as server:
            url = f"redis://{LOOPBACK}:{port}/0"
            _wait_until_ready(server, url, Path(log.name))
            if restart:
                server.keep_running("Redis")
            yield url


def _wait_until_ready(server: Child, url: str, log: Path) -> None:
    while server.is_running():
        with suppress(VaxlabelError):
            connect(url).close()
            return
        time.sleep(0.05)
    last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-3:])
    raise VaxlabelError(f"Redis did not start:\n{last_lines}")
