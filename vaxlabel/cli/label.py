"""`vaxlabel label`"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from vaxlabel.cli.options import Model, NoGate, Only, Output, Quality, label_options, reads_files

if TYPE_CHECKING:
    from vaxlabel.cli.input_files import InputFiles


@reads_files
def label(
    inputs: "InputFiles",
    output: Output = None,
    only: Only = None,
    quality: Quality = "fast",
    concern_model: Model = None,
    emotion_model: Model = None,
    no_gate: NoGate = False,
    lang: Annotated[str | None, typer.Option(help="Take every post to be in this language.")] = None,
    as_format: Annotated[
        Literal["jsonl", "csv", "xlsx", "parquet", "aisome"] | None,
        typer.Option(
            "--format", help="Default: by the output's name. `aisome` is that task's id,preds file."
        ),
    ] = None,
) -> None:
    """Label files in this process, in their order."""
    from vaxlabel_shared.formats.results import Format, format_of, write_results
    from vaxlabel_shared.language import language_code
    from vaxlabel_workers.labelling.pipeline import Pipeline

    chosen_format = Format(as_format) if as_format else format_of(output)
    if chosen_format == Format.AISOME:  # that task's posts are all English and all hesitant
        only, no_gate, lang = "concern", True, lang or "en"
    if lang and not language_code(lang):
        raise typer.BadParameter("expected a code such as en or ja", param_hint="--lang")
    if output and output.is_file() and any(file.exists() and output.samefile(file) for file in inputs.paths):
        raise typer.BadParameter("is also an input, which would be overwritten", param_hint="--output")
    options = label_options(only, quality, concern_model, emotion_model, no_gate)
    pipeline = Pipeline(options)

    def batches() -> Iterator[list[dict[str, Any]]]:
        with inputs.progress("Labelling") as advance:
            for posts in inputs.groups():
                for batch in pipeline.label(posts, language_code(lang)):
                    advance(len(batch))
                    yield batch

    write_results(batches(), output, chosen_format)
    inputs.finish()
