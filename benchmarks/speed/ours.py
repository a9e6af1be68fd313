"""Times vaxlabel through each of its interfaces."""

import json
import os
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from vaxlabel import Client, Labeler, Result
from vaxlabel.client import open_streams
from vaxlabel_cluster.background_stack import VAXLABEL, BackgroundStack, background_stack

_LONE_POSTS = 51


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def rate(action: Callable[[list[str]], object], texts: list[str]) -> float:
    return len(texts) / seconds(partial(action, texts))


def median_ms(action: Callable[[str], object], texts: list[str]) -> str:
    return (
        f"{1000 * statistics.median(seconds(partial(action, text)) for text in texts[:_LONE_POSTS]):.0f} ms"
    )


def run_command(*arguments: str, texts: Iterable[str] = ()) -> None:
    feed = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    subprocess.run([VAXLABEL, *arguments], input=feed, text=True, capture_output=True, check=True)


class Service:
    def __init__(self, stack: BackgroundStack, client: Client):
        self._stack, self._client = stack, client
        self._streams = open_streams(stack.redis_url)
        self._sent = 0

    def push(self, texts: list[str]) -> None:
        self._client.push(texts)
        self._client.wait()
        self._sent += len(texts)

    def push_singly(self, texts: list[str]) -> None:
        with self._streams.redis.pipeline(transaction=False) as pipeline:
            for text in texts:
                pipeline.xadd(self._streams.keys.tweets, {"text": text})
            entry_ids = pipeline.execute()
        for entry_id in reversed(entry_ids):
            self._streams.wait_for_outcome(entry_id)
        self._sent += len(texts)

    def post(self, texts: str | list[str]) -> None:
        body = {"text": texts} if isinstance(texts, str) else [{"text": text} for text in texts]
        headers = {"Content-Type": "application/json"}
        urllib.request.urlopen(
            urllib.request.Request(self._stack.label_url, json.dumps(body).encode(), headers)
        )

    def megabytes(self, title: str) -> int:
        """Resident in all the stack's processes that have this in their command line."""
        up = psutil.Process(self._stack.process.pid)
        named = [each for each in (up, *up.children(recursive=True)) if title in " ".join(each.cmdline())]
        return sum(each.memory_info().rss for each in named) // 10**6

    def check_against(self, labeler: Labeler) -> None:
        """Every post came out once, and a sample has the results that Python gives."""
        results: list[Result] = list(self._client.results())
        sample = results[:: len(results) // 100 + 1]
        expected = labeler.label([each.text for each in sample])
        same = [
            got.model_copy(update={"id": None}) == want for got, want in zip(sample, expected, strict=True)
        ]
        if len(results) != self._sent or not all(same):
            raise SystemExit(
                f"sent {self._sent}, got {len(results)}, and {same.count(False)} of the sample differ"
            )


@contextmanager
def service(*options: str) -> Iterator[Service]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(os.devnull).open("w") as quiet,
        background_stack(Path(folder), *options, stderr=quiet) as stack,
        Client(stack.redis_url) as client,
    ):
        yield Service(stack, client)
