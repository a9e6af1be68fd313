"""python -m benchmarks.memory POSTS [--distinct N]: memory after 30,000 posts and after 300,000.

The real models label the file's first N English posts over and over. The default is more than their
cache holds, so each is computed, which takes hours on a CPU. With fewer, the cache answers the repeats.
"""

import json
import os
import subprocess
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import typer

from benchmarks.speed.ours import service
from benchmarks.speed.posts import distinct_english
from vaxlabel_cluster.background_stack import VAXLABEL

COUNTS = (30_000, 300_000)
PARTS = ("vaxlabel:Concern", "vaxlabel:Emotion", "vaxlabel:Consumer", "export --follow", "redis-server")


def command_megabytes(texts: list[str], count: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        posts = Path(folder, "posts.jsonl")
        with posts.open("w") as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in islice(cycle(texts), count))
        command = [VAXLABEL, "label", posts, "-o", Path(folder, "results.jsonl")]
        with subprocess.Popen(list(map(str, command))) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("vaxlabel label failed")
    return usage.ru_maxrss * 1024 // 10**6


def stack_megabytes(texts: list[str]) -> list[Counter[str]]:
    readings, sent = [], 0
    with service() as stack:
        for count in COUNTS:
            stack.push(list(islice(cycle(texts), count - sent)))
            sent = count
            reading = Counter({part: stack.megabytes(part) for part in PARTS})
            readings.append(
                reading + Counter({"the rest of the stack": stack.megabytes("") - reading.total()})
            )
    return readings


def main(posts: Path, distinct: int = 26_000) -> None:
    texts = distinct_english(posts, distinct)
    first, last = stack_megabytes(texts)  # before the command, whose peak would count a first conversion
    print(f"| resident MB | {' | '.join(f'{count:,} posts' for count in COUNTS)} |\n| --- | --- | --- |")
    for part in first:
        print(f"| {part} | {first[part]:,} | {last[part]:,} |")
    print(f"| `vaxlabel label`, peak | {' | '.join(f'{command_megabytes(texts, n):,}' for n in COUNTS)} |")


if __name__ == "__main__":
    typer.run(main)
