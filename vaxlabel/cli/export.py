"""`vaxlabel export`"""

import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer

from vaxlabel.cli.progress import progress

KEPT_RESULTS = 100_000


def export(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .xlsx or .parquet file; with --follow, a folder. Default: standard output.",
        ),
    ] = None,
    rejected: Annotated[
        bool, typer.Option("--rejected", help="Write the refused posts and their reasons, as JSON Lines.")
    ] = False,
    archive: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Where the archive is, if it was moved or copied."),
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Go on even if older results are out of reach.")
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Archive results to a folder of Parquet files, and trim Redis.")
    ] = False,
    keep: Annotated[
        int, typer.Option(min=1, help="With --follow: how many of the newest results stay in Redis.")
    ] = KEPT_RESULTS,
) -> None:
    """Copy all the service's results to a file, from its archive and from Redis."""
    if not follow:
        _copy(output, rejected, archive, partial)
    elif rejected or archive or partial:
        raise typer.BadParameter("takes only --output and --keep", param_hint="--follow")
    elif output is None or output == Path("-") or output.is_file():
        raise typer.BadParameter("needs a folder, as in -o archive", param_hint="--follow")
    else:
        _follow(output, keep)


def _follow(folder: Path, keep: int) -> None:
    from vaxlabel_cluster.stack_address import find_redis_url
    from vaxlabel_shared.archive.archiver import follow
    from vaxlabel_shared.settings import load_settings
    from vaxlabel_shared.streams.keys import Keys

    stopping = Event()

    def stop(*_: object) -> None:
        stopping.set()  # as well, since the exception is lost if it lands in a finalizer
        raise KeyboardInterrupt

    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
    follow(find_redis_url(), Keys(load_settings().stream_prefix), folder, keep, stopping)


def _copy(output: Path | None, rejected: bool, archive: Path | None, partial: bool) -> None:
    from vaxlabel.client import open_streams
    from vaxlabel_shared.archive.history import History, archive_folders
    from vaxlabel_shared.archive.rejections import missing_rejections, read_rejections
    from vaxlabel_shared.errors import VaxlabelError
    from vaxlabel_shared.formats.results import Format, format_of, write_results
    from vaxlabel_shared.formats.table import RECEIVED_AT

    as_format = format_of(output)
    if rejected and as_format != Format.JSONL:
        raise typer.BadParameter("refused posts are written as .jsonl", param_hint="--output")
    streams = open_streams()
    history, gap = History(streams, archive, partial), None
    if rejected:
        folders = archive_folders(streams, archive)
        if (gap := missing_rejections(streams, folders)) and not partial:
            raise VaxlabelError(f"{gap} To take only the rest, add --partial.")

    def batches() -> Iterator[list[dict[str, Any]]]:
        with progress("Exporting", None) as advance:
            for batch in read_rejections(streams, folders) if rejected else history.new_results():
                advance(len(batch))
                for each in batch:
                    each.pop(RECEIVED_AT, None)  # so that a result is the same as `label` gives
                yield batch

    write_results(batches(), output, as_format)
    if gap := gap or history.gap:
        print(f"This export is partial. {gap}", file=sys.stderr)
