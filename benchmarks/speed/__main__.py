"""python -m benchmarks.speed PEERS_PYTHON SHORT_POSTS LONG_POSTS [--posts N]

Prints the tables of docs/speed.md. It stops if a peer's outputs or the service's differ from ours.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import typer

from benchmarks.speed.ours import median_ms, rate, run_command, seconds, service
from benchmarks.speed.peers import Sets, check_agreement, run_peer, save_bert_classifier, save_concern_encoder
from benchmarks.speed.posts import distinct_english
from vaxlabel import Labeler
from vaxlabel_workers.engine.engine import Engine
from vaxlabel_workers.models.folder import open_model

WARM_UP_POSTS = 96
SAME_WEIGHTS = {
    "stock_openvino": "stock OpenVINO",
    "serve_batch": "Serve with ONNX",
    "infinity_server": "Infinity",
}
# Ours, what it is held against, and the ratio that we aim for.
TARGETS = [
    ("both models, stream", "two BERTs, pipeline", 60),
    ("both models, stream", "two BERTs, OpenVINO", 5),
    ("concern model, stream", "the faster server", 2),
    ("concern engine", "stock OpenVINO", 1.2),
    ("both models, stream", "both engines", 0.85),
    ("both models, an entry a post", "both engines", 0.85),
]


class Benchmark:
    def __init__(self, sets: Sets, warm_up: list[str]):
        self.sets, self.warm_up = sets, warm_up
        self.rates: dict[str, dict[str, float]] = {}
        self.figures: dict[str, str] = {}

    def record(self, who: str, rates: dict[str, float]) -> None:
        self.rates[who] = rates
        print(f"{who}: {', '.join(f'{each:.1f}' for each in rates.values())}", file=sys.stderr)

    def time(self, who: str, action: Callable[[list[str]], object]) -> None:
        self.record(who, {name: rate(action, texts) for name, texts in self.sets.items()})

    def time_engines(self, peers: Path, folder: Path) -> None:
        concern, emotion = (Engine(open_model(f"{task}-fast", task)) for task in ("concern", "emotion"))
        self.figures["engine"] = concern.runner.name
        for engine in (concern, emotion):
            engine.predict(self.warm_up)
        outputs = []
        self.time("concern engine", lambda texts: outputs.append(concern.predict(texts).mean()))
        self.time("emotion engine", emotion.predict)
        apart = self.rates["concern engine"], self.rates["emotion engine"]
        self.record("both engines", {name: 1 / sum(1 / each[name] for each in apart) for name in self.sets})
        weight, bias = save_concern_encoder(folder)
        for script, who in SAME_WEIGHTS.items():
            run = run_peer(peers, script, folder, self.sets, self.warm_up)
            pairs = zip(outputs, run.outputs.values(), strict=True)
            agreement = min(check_agreement(who, ours - bias, theirs @ weight.T) for ours, theirs in pairs)
            self.figures[f"mean cosine with {who}"] = f"{agreement:.3f}"
            self.record(who, run.rates)
        servers = self.rates["Serve with ONNX"], self.rates["Infinity"]
        self.record("the faster server", {name: max(each[name] for each in servers) for name in self.sets})

    def time_berts(self, peers: Path, folder: Path) -> None:
        """They are slow, so they get the first of the posts. The second model would take as long again."""
        save_bert_classifier(folder)
        sets = {name: texts[: len(texts) // 8] for name, texts in self.sets.items()}
        exact, int8 = (
            run_peer(peers, script, folder, sets, self.warm_up[:16])
            for script in ("transformers_pipeline", "stock_openvino")
        )
        for name in sets:
            check_agreement("BERT on OpenVINO", exact.outputs[name], int8.outputs[name])
        for who, run in {"two BERTs, pipeline": exact, "two BERTs, OpenVINO": int8}.items():
            self.record(who, {name: each / 2 for name, each in run.rates.items()})

    def time_interfaces(self) -> None:
        labeler = Labeler()
        labeler.label(self.warm_up)
        self.figures["one post, Labeler"] = median_ms(labeler.label, self.warm_up)
        self.time("both models, command", lambda texts: run_command("label", "-", texts=texts))
        for arguments, texts in {("label", "-"): self.warm_up[:1], ("--help",): []}.items():
            took = median(seconds(lambda: run_command(*arguments, texts=texts)) for _ in range(3))  # noqa: B023
            self.figures[f"`vaxlabel {arguments[0]}`"] = f"{took:.2f} s"
        with service() as both:
            both.push(self.warm_up)
            self.time("both models, stream", both.push)
            self.time("both models, an entry a post", both.push_singly)
            self.time("both models, HTTP", both.post)
            self.figures["one post, stream"] = median_ms(lambda text: both.push([text]), self.warm_up)
            self.figures["one post, HTTP"] = median_ms(both.post, self.warm_up)
            for name in ("Concern", "Emotion"):
                self.figures[f"{name} replica"] = f"{both.megabytes(f'vaxlabel:{name}')} MB"
            both.check_against(labeler)
        with service("--only", "concern") as concern:
            concern.push(self.warm_up)
            self.time("concern model, stream", concern.push)

    def time_cache(self) -> None:
        del os.environ["VAXLABEL_CACHED_POSTS"]
        labeler = Labeler()
        labeler.label(self.warm_up)
        reposts = [f"RT @user: {text}" for text in self.warm_up] * 50
        self.figures["reposts, Labeler with its cache"] = f"{rate(labeler.label, reposts):,.0f} a second"

    def print(self) -> None:
        names = " | ".join(self.sets)
        print(f"| ours | against | {names} | target |\n| --- | --- | --- | --- | --- |")
        for ours, other, target in TARGETS:
            ratios = [self.rates[ours][name] / self.rates[other][name] for name in self.sets]
            cells = " | ".join(f"{each:.2f}x" for each in ratios)
            print(
                f"| {ours} | {other} | {cells} | {target}x, {'met' if min(ratios) >= target else 'missed'} |"
            )
        print(f"\n| posts a second | {names} |\n| --- | --- | --- |")
        for who, rates in self.rates.items():
            print(f"| {who} | {' | '.join(f'{each:.1f}' for each in rates.values())} |")
        print("\n| measure | value |\n| --- | --- |")
        print(*(f"| {name} | {figure} |" for name, figure in self.figures.items()), sep="\n")


def main(peers_python: Path, short: Path, long: Path, posts: int = 1000) -> None:
    os.environ["VAXLABEL_CACHED_POSTS"] = "0"
    first, second = (distinct_english(file, posts + WARM_UP_POSTS // 2) for file in (short, long))
    warm_up = [text for pair in zip(first[posts:], second[posts:], strict=True) for text in pair]
    benchmark = Benchmark({"short": first[:posts], "full-length": second[:posts]}, warm_up)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark.time_engines(peers_python, Path(scratch, "concern", "model"))
        benchmark.time_berts(peers_python, Path(scratch, "bert", "model"))
    benchmark.time_interfaces()
    benchmark.time_cache()
    benchmark.print()


if __name__ == "__main__":
    typer.run(main)
