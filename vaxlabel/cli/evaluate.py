"""`vaxlabel evaluate`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from vaxlabel.cli.extras import require_train_extra
from vaxlabel.cli.options import Quality, TaskArgument
from vaxlabel.cli.progress import progress

if TYPE_CHECKING:
    from vaxlabel_cluster.training.metrics import Estimate


def evaluate(
    task: TaskArgument,
    files: Annotated[list[Path], Argument(exists=True, dir_okay=False, help="Labelled posts.")],
    model: Annotated[str | None, Option(help="A folder or hub name. Default: the shipped model.")] = None,
    quality: Quality = "fast",
    baselines: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="Also score the papers' baselines, trained on this file."),
    ] = None,
    vectors: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="fastText vectors. Default: train some.")
    ] = None,
    split: Annotated[
        Literal["dev", "test"], Option(help="For a file that holds several, as WRIME's does.")
    ] = "test",
    as_json: Annotated[bool, Option("--json", help="For scripts.")] = False,
) -> None:
    """Score a model on labelled posts, through the engine that serves."""
    require_train_extra()
    from vaxlabel_cluster.training.corpus import Corpus, build_corpus, read_tables
    from vaxlabel_cluster.training.datasets import Split
    from vaxlabel_cluster.training.evaluation import model_scorer, predict
    from vaxlabel_cluster.training.metrics import bootstrap
    from vaxlabel_cluster.training.recipe import Source
    from vaxlabel_shared.errors import VaxlabelError
    from vaxlabel_workers.engine.engine import Engine
    from vaxlabel_workers.models.folder import open_model, shipped_model

    folder = open_model(model or shipped_model(task, quality), task)

    def read(paths: list[Path], its_split: Split) -> Corpus:
        return build_corpus(
            read_tables([Source(file=path) for path in paths], task, its_split), folder.spec.outputs
        )

    test, train = read(files, split), read(baselines or [], "train")
    engine = Engine(folder)
    with progress("Scoring", len(test.texts)) as advance:
        scorers = {folder.identity: model_scorer(folder.spec, predict(engine, test.texts, advance), test)}
    if baselines:
        from vaxlabel_cluster.training.baselines import concern_baselines, emotion_baselines

        scorers.update(
            concern_baselines(train, test) if task == "concern" else emotion_baselines(train, test, vectors)
        )
    scores = {name: bootstrap(scorer, len(test.texts)) for name, scorer in scorers.items()}
    if not scores[folder.identity]:
        raise VaxlabelError("these files have none of the model's labels; docs/training.md lists the columns")
    if as_json:
        plain = {who: {name: each._asdict() for name, each in its.items()} for who, its in scores.items()}
        print(json.dumps({"posts": len(test.texts), "engine": engine.runner.name, "scores": plain}))
    else:
        _print_table(scores, f"{len(test.texts):,} posts, {engine.runner.name}, with 95% intervals")


def _print_table(scores: dict[str, dict[str, "Estimate"]], title: str) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    table = Table("score", *(Column(who, overflow="fold") for who in scores), title=title)
    names = dict.fromkeys(name for its in scores.values() for name in its)
    for name in sorted(names, key=lambda name: ":" in name):
        cells = (
            "{:.3f} ({:.3f}-{:.3f})".format(*its[name]) if name in its else "" for its in scores.values()
        )
        table.add_row(name, *cells)
    Console(markup=False).print(table)
