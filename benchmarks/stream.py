"""python benchmarks/stream.py POSTS: times `label` and the running service on one file, and compares them.

Exits with 1 unless every post came out of the service once, with the result that `label` gave it.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from vaxlabel import Client, Labeler

VAXLABEL = Path(sys.executable).with_name("vaxlabel")
LONE_POST = "I am not sure that this vaccine was tested for long enough"


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def command_seconds(*arguments: object, feed: str = "") -> float:
    command = [VAXLABEL, *map(str, arguments)]
    return seconds(
        lambda: subprocess.run(command, input=feed, text=True, stdout=subprocess.DEVNULL, check=True)
    )


def median_ms(action: Callable[[], object]) -> str:
    return f"{1000 * statistics.median(seconds(action) for _ in range(51)):.0f} ms"


def lone_post_through_redis(client: Client) -> None:
    client.push(LONE_POST)
    client.wait()


def time_service(posts: Path, folder: Path) -> tuple[float, dict[str, str]]:
    command = [VAXLABEL, "up", "--dir", folder / "redis", "--redis-port", "0", "--http-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as stack:
        try:
            assert stack.stdout
            [http_url] = re.findall(r"http://\S+", stack.stdout.readline())
            took = command_seconds("push", "--wait", posts)
            command_seconds("export", "-o", folder / "streamed.jsonl")
            body = json.dumps({"text": LONE_POST}).encode()
            with Client() as client:
                return took, {
                    "one post, Client": median_ms(lambda: lone_post_through_redis(client)),
                    "one post, HTTP": median_ms(lambda: urllib.request.urlopen(http_url, body).read()),
                }
        finally:
            stack.terminate()
            stack.communicate()


def main(posts: Path, folder: Path) -> bool:
    os.environ.update(VAXLABEL_REDIS_URL="", VAXLABEL_STATE_DIR=str(folder))  # never a stack in use
    labeler = Labeler()
    labeler.label(LONE_POST)  # downloads and converts the models, if that is still to do
    label_s = command_seconds("label", posts, "-o", folder / "direct.jsonl")
    stream_s, latencies = time_service(posts, folder)
    direct, streamed = (
        Counter((folder / f"{name}.jsonl").read_bytes().splitlines()) for name in ("direct", "streamed")
    )
    count = direct.total()
    figures = {
        "posts": f"{count:,}",
        "results from the service": f"{streamed.total():,}",
        "identical to label's": f"{(direct & streamed).total():,}",
        "label": f"{count / label_s:.0f} posts a second",
        "push --wait": f"{count / stream_s:.0f} posts a second",
        "one post, Labeler": median_ms(lambda: labeler.label(LONE_POST)),
        **latencies,
        "one post, label": f"{command_seconds('label', '-', feed=json.dumps({'text': LONE_POST})):.1f} s",
        "--help": f"{command_seconds('--help'):.2f} s",
    }
    for name, figure in figures.items():
        print(f"{name:<26}{figure}")
    return direct == streamed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1]), Path(scratch)))
