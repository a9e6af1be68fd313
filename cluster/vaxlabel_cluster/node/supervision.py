"""Starts and stops Supervisor on the head, and has cron start it after a reboot. Neither needs root."""

import shlex
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from vaxlabel_cluster.node.layout import STATE, write_secret
from vaxlabel_cluster.node.service import RAY_HAS_ENDED, RAY_IS_UP
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.streams.connection import connect

_CONFIGURATION = str(Path(__file__).with_name("supervisord.conf"))
_AT_BOOT = "@reboot bash ~/.vaxlabel/boot.sh"
_LOGS = STATE / "logs"
_START_WAIT_S = 300


def restart(environment: dict[str, str]) -> None:
    """`ray up` and cron run the same script, so a reboot brings back the same variables."""
    if not shutil.which("crontab"):
        raise VaxlabelError("install cron on the head, so that the service comes back after a reboot")
    stop()
    _LOGS.mkdir(exist_ok=True)
    RAY_IS_UP.unlink(missing_ok=True)
    RAY_HAS_ENDED.unlink(missing_ok=True)
    exports = [
        f"export {name}={shlex.quote(value)}" for name, value in environment.items() if name.isidentifier()
    ]
    start = ["ulimit -Sn hard", f"exec supervisord --configuration {shlex.quote(_CONFIGURATION)}\n"]
    write_secret("boot.sh", "\n".join(exports + start))
    _set_crontab([*_other_cron_lines(), _AT_BOOT])
    subprocess.run(["bash", STATE / "boot.sh"], check=True)
    _wait_until_up(environment["VAXLABEL_REDIS_URL"])


def stop() -> None:
    """Does nothing on a worker."""
    if not (STATE / "boot.sh").exists():
        return
    _set_crontab(_other_cron_lines())
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        supervisor = psutil.Process(int((STATE / "supervisord.pid").read_text()))
        if _CONFIGURATION in supervisor.cmdline():  # after a power cut, the id may be another's
            supervisor.terminate()
            while supervisor.status() != psutil.STATUS_ZOMBIE:  # or until there is no such process
                time.sleep(0.1)


def _other_cron_lines() -> list[str]:
    listed = subprocess.run(["crontab", "-l"], capture_output=True, text=True)
    if listed.returncode and "no crontab" not in listed.stderr:  # never overwrite what could not be read
        raise VaxlabelError(f"crontab: {listed.stderr.strip()}")
    return [line for line in listed.stdout.splitlines() if line != _AT_BOOT]


def _set_crontab(lines: list[str]) -> None:
    subprocess.run(["crontab", "-"], input="".join(f"{line}\n" for line in lines), text=True, check=True)


def _wait_until_up(redis_url: str) -> None:
    deadline = time.monotonic() + _START_WAIT_S
    while not (RAY_IS_UP.exists() and _answers(redis_url)):
        if RAY_HAS_ENDED.exists() or time.monotonic() > deadline:
            name, log = ("Redis", "redis.log") if RAY_IS_UP.exists() else ("Ray", "service.log")
            stop()
            raise VaxlabelError(f"{name} did not start. Its log ends:\n{_end_of(_LOGS / log)}")
        time.sleep(0.2)


def _answers(redis_url: str) -> bool:
    with suppress(VaxlabelError), connect(redis_url):
        return True
    return False


def _end_of(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-20:]) if log.exists() else ""
