"""python benchmarks/consumer.py [POSTS] [--count N]: what one Consumer and one Redis carry, without models.

All else is real: Redis with its append-only file, Ray Serve, the Consumer, validation and language detection.
The two model deployments answer at once with made-up scores. POSTS is a file whose texts are used in turn.
Exits with 1 unless every post has its result.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil

from vaxlabel_cluster.local_ray import local_ray
from vaxlabel_cluster.local_redis import local_redis
from vaxlabel_shared.batching import batched
from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.labels import CONCERNS, EMOTIONS, PERSPECTIVES, STANCES, TASKS, Task
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.status import read_status
from vaxlabel_workers.labelling.json_join import JsonParts, encode_parts
from vaxlabel_workers.labelling.labeller import Part

EXAMPLES = Path(__file__).parents[1] / "examples" / "posts.jsonl"
WARM_UP_POSTS = 30_000
NAME_BY_TITLE = {
    "Consumer": "Consumer",
    "LanguageHelper": "languages",
    "Concern": "models",
    "Emotion": "models",
    "-server": "Redis",
}


class NoModel:
    def __init__(self, task: Task):
        self._task = task
        self._parts = [Part(f"no-{task}-model@000000000000", made_up_fields(task)) for _ in range(4096)]

    async def label_as_json(self, texts: list[str], languages: list[str]) -> JsonParts:
        return encode_parts(self._task, self._parts[: len(texts)])


def made_up_fields(task: Task) -> dict[str, Any]:
    def scores(labels: tuple[str, ...]) -> dict[str, float]:
        return {label: round(random.random(), 4) for label in labels}

    if task == "emotion":
        return {"emotions": {perspective: scores(EMOTIONS) for perspective in PERSPECTIVES}}
    concerns = {"concerns": ["rushed"], "concern_scores": scores(CONCERNS)}
    return concerns | {"stance": "anti", "stance_scores": scores(STANCES)}


def start_app() -> None:
    from ray import serve

    from vaxlabel_workers.serve.config import DeployArgs
    from vaxlabel_workers.serve.consumer import Consumer

    settings = {"ray_actor_options": {"num_cpus": 0}, "logging_config": {"enable_access_log": False}}
    models = {
        task: serve.deployment(NoModel, name=task.capitalize(), max_ongoing_requests=6, **settings).bind(task)
        for task in TASKS
    }
    serve.start(proxy_location="Disabled")
    serve.run(serve.deployment(Consumer, **settings).bind(models, DeployArgs()), route_prefix=None)


def fill(streams: Streams, posts: Iterator[Post], singly: bool) -> None:
    if not singly:
        list(streams.push(posts, max_backlog=0))
        return
    for batch in batched(posts, 1000, 1, lambda _: 0):
        pipeline = streams.redis.pipeline(transaction=False)
        for post in batch:
            pipeline.xadd(streams.keys.tweets, post.model_dump(exclude_defaults=True))
        pipeline.execute()


def processes() -> Iterator[tuple[str, psutil.Process]]:
    for process in psutil.Process().children(recursive=True):
        title = " ".join(process.cmdline()[:1]) if process.status() != psutil.STATUS_ZOMBIE else ""
        yield (
            next((name for part, name in NAME_BY_TITLE.items() if part in title), "the rest of Ray"),
            process,
        )


def cpu_seconds() -> Counter[str]:
    seconds: Counter[str] = Counter()
    for name, process in processes():
        seconds[name] += sum(process.cpu_times()[:2])
    return seconds


def run(streams: Streams, texts: list[str], count: int, singly: bool) -> str:
    """The input is written aside and then renamed, so that the producer takes none of the two cores."""
    aside = Streams(streams.redis, Keys("aside"))
    posts = (
        Post(id=str(10**18 + number), text=text, created_at="2021-03-25T14:30:00Z")
        for number, text in enumerate(islice(cycle(texts), count))
    )
    streams.redis.delete(streams.keys.tweets, streams.keys.labels)
    fill(aside, posts, singly)
    labelled = read_status(streams).labelled_posts
    before, start = cpu_seconds(), time.perf_counter()
    streams.redis.rename(aside.keys.tweets, streams.keys.tweets)
    while streams.backlog(with_size=False).oldest_id:
        time.sleep(0.05)
    rate, used = count / (time.perf_counter() - start), cpu_seconds() - before
    if read_status(streams).labelled_posts - labelled != count:
        sys.exit("Some posts have no result.")
    memory = sum(process.memory_info().rss for name, process in processes() if name == "Consumer")
    costs = ", ".join(f"{name} {seconds / count * 1e6:.0f}" for name, seconds in used.most_common())
    return f"{rate:>7,.0f} a second; Consumer {memory / 1e6:.0f} MB; CPU µs a post: {costs}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", type=Path, nargs="?", default=EXAMPLES)
    parser.add_argument("--count", type=int, default=300_000)
    arguments = parser.parse_args()
    texts = [post.text for post in islice(read_posts([arguments.posts], print), arguments.count)]
    with tempfile.TemporaryDirectory() as folder, local_redis(Path(folder), 0) as url:
        os.environ.update(VAXLABEL_REDIS_URL=url, VAXLABEL_STREAM_PREFIX="vaxlabel")
        streams = Streams(connect(url), Keys("vaxlabel"))
        with local_ray():
            start_app()
            for name, count, singly in (
                ("warming up", WARM_UP_POSTS, False),
                ("in batches", arguments.count, False),
                ("an entry each", arguments.count, True),
            ):
                print(f"{count:>9,} {name:<14}{run(streams, texts, count, singly)}", flush=True)


if __name__ == "__main__":
    main()
