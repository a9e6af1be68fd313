"""Starts the whole service, sends made-up posts through it, shows the results, and stops it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from vaxlabel import Client, Result

POSTS = Path(__file__).with_name("posts.jsonl")
NOTICEABLE = 0.5


@contextmanager
def service() -> Iterator[str]:
    """Yields the URL of a Redis that a new stack reads from. It shares nothing with one already running."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("vaxlabel"), "up", "--dir", folder]
        own_redis = os.environ | {"VAXLABEL_REDIS_URL": "", "VAXLABEL_STATE_DIR": folder}
        with subprocess.Popen(
            [*command, "--redis-port", "0", "--http-port", "0"],
            stdout=subprocess.PIPE,
            text=True,
            env=own_redis,
        ) as stack:
            try:
                assert stack.stdout
                ready = re.search(r"redis://\S+", stack.stdout.readline())
                yield ready[0] if ready else sys.exit("The service did not start.")
            finally:
                stack.terminate()
                stack.communicate()


def strongest_emotions(result: Result) -> str:
    if result.emotions is None:
        return "-"
    ranked = sorted(result.emotions["reader"].items(), key=lambda pair: -pair[1])
    return "\n".join(f"{name} {score:.1f}" for name, score in ranked[:2] if score >= NOTICEABLE)


def show(results: list[Result]) -> None:
    table = Table(
        "post",
        *(Column(name, no_wrap=True) for name in ("lang", "stance", "concerns", "emotions (0-3)")),
        caption="Emotions as a reader would see them. A dash: no model covers that language.",
        show_lines=True,
    )
    for result in results:
        concerns = "-" if result.concerns is None else "\n".join(result.concerns)
        table.add_row(result.text, result.lang, result.stance or "-", concerns, strongest_emotions(result))
    Console(markup=False).print(table)


if __name__ == "__main__":
    with service() as redis_url, Client(redis_url) as client:
        client.push(json.loads(line) for line in POSTS.read_bytes().splitlines())
        client.wait(timeout_s=120)
        results = list(client.results())
    show(results)
