"""Runs a Redis server on loopback, with an append-only file."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vaxlabel_cluster.ports import LOOPBACK, free_port
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.streams.connection import connect

_PROGRAMS = ("redis-server", "valkey-server")
# Ends the server when our end of its standard input closes, so it stops even if we are killed.
_STOP_WITH_PARENT = 'exec 3<&0; "$@" & server=$!; (read -r _ <&3; kill $server) & wait $server'


def _find_server() -> str:
    for folder in (None, Path(sys.prefix, "redis", "bin")):  # the second is where `make` may put it
        for program in _PROGRAMS:
            if found := shutil.which(program, path=folder):
                return found
    raise VaxlabelError(
        "found no redis-server or valkey-server on PATH. Install one (`make redis`, `apt-get install "
        "redis-server` or `brew install redis`), or name a running server in VAXLABEL_REDIS_URL."
    )


@contextmanager
def local_redis(folder: Path, port: int) -> Iterator[str]:
    """Yields the server's URL. Its data stays in `folder` for the next start."""
    program = _find_server()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        lock = FileLock(folder / "redis.lock", timeout=0).acquire()
    except Timeout:
        raise VaxlabelError(f"another stack is using {folder}. Stop it, or choose another --dir.") from None
    with lock, (folder / "redis.log").open("wb") as log:
        port = free_port(port, "--redis-port")
        settings = {"bind": LOOPBACK, "port": port, "dir": folder.resolve(), "appendonly": "yes", "save": ""}
        command = [program, *(part for name, value in settings.items() for part in (f"--{name}", str(value)))]
        # In a session of its own, so that Ctrl-C reaches only us and Redis stays up for the drain.
        with subprocess.Popen(
            ["sh", "-c", _STOP_WITH_PARENT, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as server:
            url = f"redis://{LOOPBACK}:{port}/0"
            _wait_until_ready(server, url, Path(log.name))
            yield url


def _wait_until_ready(server: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
    while server.poll() is None:
        with suppress(VaxlabelError):
            connect(url).close()
            return
        time.sleep(0.05)
    last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-3:])
    raise VaxlabelError(f"Redis did not start:\n{last_lines}")
