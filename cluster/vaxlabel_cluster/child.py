"""A program that runs for as long as we do, and no longer."""

import logging
import subprocess
from collections.abc import Sequence
from threading import Event, Thread
from typing import IO, Self

# Ends the program when our end of its standard input closes, so it stops even if we are killed.
# The watcher goes with the program, or it would later signal whichever process had its id by then.
_STOP_WITH_PARENT = (
    'exec 3<&0; "$@" & child=$!; (read -r _ <&3; kill $child) & watcher=$!; '
    "wait $child; status=$?; kill $watcher 2>/dev/null; exit $status"
)
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 30

_log = logging.getLogger(__name__)


class Child:
    """Leaving the `with` sends it SIGTERM, and waits for it to finish."""

    def __init__(self, command: Sequence[str], log: IO[bytes] | None = None):
        self._command, self._log = command, log
        self._stopping = Event()
        self._supervisor: Thread | None = None
        self.process = self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        # In a session of its own, so that Ctrl-C reaches only us, and we choose the order of stopping.
        return subprocess.Popen(
            ["sh", "-c", _STOP_WITH_PARENT, "sh", *self._command],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def keep_running(self, name: str) -> None:
        self._supervisor = Thread(target=self._supervise, args=(name,), daemon=True)
        self._supervisor.start()

    def _supervise(self, name: str) -> None:
        pause_s = _FIRST_PAUSE_S
        while not self._stopping.wait(pause_s):
            if self.is_running():
                pause_s = _FIRST_PAUSE_S
                continue
            _log.warning(f"{name} ended with status {self.process.returncode}. Starting it again.")
            self.process.communicate()
            self.process, pause_s = self._start(), min(2 * pause_s, _LONGEST_PAUSE_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        if self._supervisor:
            self._supervisor.join()
        self.process.communicate()
