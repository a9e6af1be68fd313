"""Runs a `vaxlabel up` of its own, for the demo, benchmarks and tests."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from vaxlabel_shared.errors import VaxlabelError

VAXLABEL = Path(sys.executable).with_name("vaxlabel")

_READY = re.compile(r"Ready\. Redis: (\S+) +HTTP: (\S+)")


@dataclass(frozen=True)
class BackgroundStack:
    process: "subprocess.Popen[str]"
    redis_url: str
    label_url: str
    environment: dict[str, str]
    """The variables under which other commands find this stack, and no other."""


@contextmanager
def background_stack(
    folder: Path, *options: object, stderr: IO[str] | None = None
) -> Iterator[BackgroundStack]:
    """It keeps its data in `folder`, takes free ports, and shares nothing with a stack in use."""
    environment = {"VAXLABEL_REDIS_URL": "", "VAXLABEL_STATE_DIR": str(folder)}
    command = [VAXLABEL, "up", "--dir", folder / "data", "--redis-port", 0, "--http-port", 0, *options]
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        env=os.environ | environment,
        start_new_session=True,  # or Ctrl-C would reach it twice, and the second cuts its drain short
    ) as process:
        try:
            if not (ready := next(filter(None, map(_READY.match, process.stdout or ())), None)):
                raise VaxlabelError("the service did not start")
            yield BackgroundStack(process, ready[1], ready[2], environment)
        finally:
            process.terminate()
            process.wait()
