"""Options that several commands share."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from vaxlabel.cli.input_files import InputFiles
    from vaxlabel_workers.labelling.options import LabelOptions

Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .jsonl, .csv, .xlsx or .parquet file. Default: standard output."),
]
TaskArgument = Annotated[Literal["concern", "emotion"], typer.Argument(help="Which kind of model.")]
Only = Annotated[Literal["concern", "emotion"] | None, typer.Option(help="Run just one of the models.")]
Quality = Annotated[
    Literal["fast", "best"],
    typer.Option(help="`best` averages two concern models, and is about four times as slow."),
]
Model = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[LANG=]MODEL",
        help="A model folder, shipped name or hub name; with LANG=, for that language only.",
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


def _reading(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Reading", **more)


def _sampling(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Sampling", **more)


def _inputs(
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True,
            allow_dash=True,
            help="Twitter, Bluesky or Mastodon exports, JSON Lines, CSV, TSV, xlsx, Parquet or text; "
            "gzip and folders too. - is standard input.",
        ),
    ],
    text_column: Annotated[str | None, _reading("The column with the posts.", metavar="NAME")] = None,
    id_column: Annotated[
        str | None, _reading("The column with their ids; '' for none.", metavar="NAME")
    ] = None,
    date_column: Annotated[
        str | None, _reading("The column with their times; '' for none.", metavar="NAME")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _reading("How to read 03/04/21, where no other date shows it.")
    ] = None,
    encoding: Annotated[str | None, _reading("Such as cp1251. Default: detected.", metavar="NAME")] = None,
    input_format: Annotated[
        Literal["json", "csv", "text"] | None,
        _reading("Default: by name and content. `text` is a post a line."),
    ] = None,
    keyword: Annotated[
        list[str] | None, _sampling("Keep posts with any of these. Repeat it, or use commas.", metavar="WORD")
    ] = None,
    vaccine_keywords: Annotated[
        bool, _sampling("Keep posts with an English or Japanese vaccine word.", "--vaccine-keywords")
    ] = False,
    minutes_per_day: Annotated[
        int | None, _sampling("Keep this many random minutes of each day, for each keyword.", min=1, max=1440)
    ] = None,
    seed: Annotated[int, _sampling("Chooses those minutes.")] = 0,
) -> "InputFiles":
    from vaxlabel.cli.input_files import InputFiles
    from vaxlabel_shared.formats.columns import Columns
    from vaxlabel_shared.formats.posts import ReadOptions
    from vaxlabel_shared.formats.sampling import Sampling

    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise typer.BadParameter("expected a name such as utf-8 or cp1252", param_hint="--encoding") from None
    keywords = tuple(
        word.strip() for each in keyword or () for word in re.split("[,、]", each) if word.strip()
    )
    if keyword and not keywords:
        raise typer.BadParameter("is empty", param_hint="--keyword")
    columns = Columns(text_column or None, id_column, date_column)
    sampling = Sampling(keywords, vaccine_keywords, minutes_per_day, seed)
    return InputFiles(files, ReadOptions(columns, date_order, encoding, input_format, sampling))


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options above in place of the command's first parameter, which gets the InputFiles."""
    files, *shared = inspect.signature(_inputs).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    def with_inputs(**given: Any) -> None:
        inputs = _inputs(**{each.name: given.pop(each.name) for each in (files, *shared)})
        try:
            command(inputs, **given)
        except KeyboardInterrupt:  # the usual end of a live feed
            inputs.print_counts()
            raise

    with_inputs.__name__, with_inputs.__doc__ = command.__name__, command.__doc__
    with_inputs.__signature__ = inspect.Signature([files, *own, *shared])  # type: ignore[attr-defined]
    return with_inputs
