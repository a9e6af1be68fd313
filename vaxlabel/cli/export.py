"""`vaxlabel export`"""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from vaxlabel.cli.options import Output
from vaxlabel.cli.progress import progress


def export(
    output: Output = None,
    rejected: Annotated[
        bool, typer.Option("--rejected", help="Write the refused posts and their reasons, as JSON Lines.")
    ] = False,
) -> None:
    """Copy the service's results to a file. They stay in Redis too."""
    from vaxlabel.client import open_streams
    from vaxlabel_shared.formats.results import Format, format_of, write_results

    as_format = format_of(output)
    if rejected and as_format != Format.JSONL:
        raise typer.BadParameter("refused posts are written as .jsonl", param_hint="--output")
    streams = open_streams()

    def batches() -> Iterator[list[dict[str, Any]]]:
        with progress("Exporting", None) as advance:
            for batch in streams.rejections() if rejected else streams.results():
                advance(len(batch))
                yield batch

    write_results(batches(), output, as_format)
