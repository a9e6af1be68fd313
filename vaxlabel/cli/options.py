"""Options that several commands share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from vaxlabel_workers.labelling.options import LabelOptions

Files = Annotated[
    list[Path],
    typer.Argument(
        exists=True, dir_okay=False, allow_dash=True, help="CSV, TSV or JSON Lines; - is standard input."
    ),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .jsonl or .csv file. Default: standard output.")
]
TaskArgument = Annotated[Literal["concern", "emotion"], typer.Argument(help="Which kind of model.")]
Only = Annotated[Literal["concern", "emotion"] | None, typer.Option(help="Run just one of the models.")]
Quality = Annotated[Literal["fast", "best"], typer.Option(help="Only `fast` is shipped so far.")]
Model = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[LANG=]MODEL", help="A model folder or hub name; with LANG=, for that language only."
    ),
]
NoGate = Annotated[
    bool, typer.Option("--no-gate", help="Give every post a concern. For posts known to be anti-vaccine.")
]

_FOR_LANGUAGE = re.compile(r"([A-Za-z]{2,3})=(.+)")


def label_options(
    only: Only, quality: Quality, concern_model: Model, emotion_model: Model, no_gate: NoGate
) -> "LabelOptions":
    from vaxlabel_workers.labelling.options import LabelOptions

    return LabelOptions(
        only=only,
        quality=quality,
        concern_model=_model_choice(concern_model),
        emotion_model=_model_choice(emotion_model),
        gate=not no_gate,
    )


def _model_choice(given: list[str] | None) -> str | dict[str, str | Path] | None:
    if not given:
        return None
    matches = [match for each in given if (match := _FOR_LANGUAGE.fullmatch(each))]
    if len(matches) == len(given):
        return {match[1]: match[2] for match in matches}
    if len(given) > 1:
        raise typer.BadParameter("name one model, or one for each language as LANG=MODEL")
    return given[0]
