"""Starts the whole service, sends made-up posts through it, shows some results, and writes a report.

Any arguments are passed on to `vaxlabel up`.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from made_up_stream import END, made_up_stream
from rich.console import Console
from rich.table import Column, Table

from vaxlabel import Client, Result
from vaxlabel_cluster.background_stack import VAXLABEL, background_stack

POSTS = Path(__file__).with_name("posts.jsonl")
REPORT = Path("demo-report.html")
NOTICEABLE = 0.5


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


def main(folder: Path) -> None:
    results = folder / "results.jsonl"
    with background_stack(folder, *sys.argv[1:]) as stack, Client(stack.redis_url) as client:
        client.push(json.loads(line) for line in POSTS.read_bytes().splitlines())
        client.wait(timeout_s=120)
        show(list(client.results()))
        print(f"Labelling {client.push(made_up_stream())} more, from eight made-up weeks.", flush=True)
        client.wait(timeout_s=300)
        subprocess.run([VAXLABEL, "export", "-o", results], env=os.environ | stack.environment, check=True)
    # The first ten posts have no dates, and would be placed today.
    dated = ["--until", str(END)]
    options = ["--title", "Made-up posts about vaccines", "--compare", "Moderna", "Pfizer", *dated]
    subprocess.run([VAXLABEL, "report", results, "-o", REPORT, *options], check=True)
    print(f"Open {REPORT.resolve().as_uri()} in a browser.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
