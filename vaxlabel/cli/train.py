"""`vaxlabel train`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from vaxlabel.cli.extras import require_train_extra
from vaxlabel.cli.options import TaskArgument
from vaxlabel.cli.progress import progress


def train(
    task: TaskArgument,
    output: Annotated[Path, Option("--output", "-o", help="The new model folder.")],
    train: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="Labelled posts to learn.")
    ] = None,
    val: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="Others, to choose by.")
    ] = None,
    trials: Annotated[int, Option(min=1, max=1000, help="The first has the recipe's own settings.")] = 1,
    workers: Annotated[int, Option(min=1, help="GPUs or CPU workers that share each trial.")] = 1,
    recipe: Annotated[str | None, Option(help="A built-in recipe's name, or a YAML file.")] = None,
    data: Annotated[
        Path, Option(exists=True, file_okay=False, help="Where the recipe's files are.")
    ] = Path(),
    base: Annotated[str | None, Option(help="Another pretrained model, by hub name or folder.")] = None,
    start_from: Annotated[str | None, Option(help="A model to train further, such as concern-fast.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Such as epochs=2.")
    ] = None,
    teacher: Annotated[str | None, Option(help="A model to distil from, such as concern-best.")] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(exists=True, dir_okay=False, help="More posts, for the teacher to label.")
    ] = None,
    device: Literal["auto", "cpu", "gpu"] = "auto",
    address: Annotated[str | None, Option(help="A running Ray cluster; `auto` on one of its nodes.")] = None,
    storage: Annotated[str | None, Option(help="A shared folder or s3:// address for checkpoints.")] = None,
) -> None:
    """Fine-tune a model with Ray Tune. Run the same command again to resume."""
    require_train_extra()
    from vaxlabel_cluster.training.job import Job, run_job
    from vaxlabel_cluster.training.overrides import Overrides
    from vaxlabel_cluster.training.recipe import load_recipe

    loaded = load_recipe(recipe or task, data)
    if loaded.task != task:
        raise typer.BadParameter(f"{recipe} makes a model for {loaded.task}s", param_hint="--recipe")
    name = loaded.name if recipe else output.resolve().name
    overrides = Overrides(
        name, train or [], val or [], base, start_from, settings or [], teacher, unlabelled or []
    )
    run_job(Job(overrides.applied_to(loaded), output, trials, workers, device, address, storage), progress)
    print(f"Wrote {output}. Its README.md has the scores; use it with --{task}-model.", file=sys.stderr)
