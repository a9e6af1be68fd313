"""Runs the real commands, as a user would."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PATIENCE_S = 400


def vaxlabel(*arguments, expect=0, **options):
    command = [BIN / "vaxlabel", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE_S, **options)
    assert done.returncode == expect, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def eventually(condition, process=None):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        assert process is None or process.poll() is None, "the process has ended"
        time.sleep(0.05)
    return value


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def survivors(processes):
    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(alive, processes))


def kill_family(process):
    for member in family_of(process):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


@contextmanager
def in_background(program, *arguments, log, **options):
    """The log is printed at the end, so that pytest shows it if the test fails."""
    with log.open("w") as output:
        command = [BIN / program, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_family(process)
        print(log.read_text())
