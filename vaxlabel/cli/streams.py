"""`vaxlabel push`, `status` and `requeue`"""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vaxlabel.cli.options import reads_files
from vaxlabel.cli.progress import progress

if TYPE_CHECKING:
    from vaxlabel.cli.input_files import InputFiles
    from vaxlabel_shared.streams.client import Streams

_POLL_S = 0.05


@reads_files
def push(
    inputs: "InputFiles",
    wait: Annotated[bool, typer.Option("--wait", help="Return only once every post is labelled.")] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Send posts that a finished push has already sent.")
    ] = False,
    max_backlog: Annotated[
        int, typer.Option(min=0, metavar="POSTS", help="Pause while this many posts wait; 0 never pauses.")
    ] = 100_000,
) -> None:
    """Send files to the running service. Run it again to finish an interrupted push."""
    from vaxlabel.client import open_streams
    from vaxlabel_shared.formats.posts import is_pipe
    from vaxlabel_shared.streams.sending import Sender, as_batches

    streams = open_streams()
    sender = Sender(streams.redis, streams.keys, max_backlog)
    lost_before = streams.backlog().lost_entries
    try:
        with inputs.progress("Sending") as advance:
            for path in inputs.paths:
                batches = (batch for group in inputs.groups(path) for batch in as_batches(group))
                file = None if is_pipe(path) else path.resolve()
                for sent in sender.send(sender.unsent(batches, file, again)):
                    advance(sent.posts)
    finally:
        if sender.skipped:
            advice = "" if again else " (--again sends those of a finished push once more)"
            _say(f"Posts left out, since an earlier push sent them: {sender.skipped:,}{advice}")
        _say(f"Posts sent: {sender.sent:,}")
    lost = wait and sender.last_entry_id and _wait_through(streams, sender.last_entry_id) - lost_before
    sender.finish()
    if lost:
        _say(f"Entries lost meanwhile, perhaps of this push: {lost:,}. See `vaxlabel status`.")
    inputs.finish()
    raise typer.Exit(1 if lost else 0)


def _wait_through(streams: "Streams", entry_id: bytes) -> int:
    """Until all entries up to this one are finished or lost. Returns how many were ever lost."""
    from vaxlabel_shared.streams.sending import patiently

    backlog = patiently(streams.backlog)
    if backlog.posts and not streams.redis.exists(streams.keys.replicas):
        _say("No Consumer has reported lately. The posts wait until one runs.")
    with progress("Labelling", left := backlog.posts) as advance:
        while backlog.includes_up_to(entry_id):
            time.sleep(_POLL_S)
            backlog = patiently(streams.backlog)
            advance(done := max(0, left - backlog.posts))
            left -= done
    return backlog.lost_entries


def status(as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False) -> None:
    """Show the service's backlog, rate and replicas, and say what is wrong."""
    from vaxlabel.client import open_streams
    from vaxlabel_shared.streams.status import RATE_WINDOW_S, duration, read_status

    now = read_status(open_streams())
    if as_json:
        print(json.dumps(asdict(now)))
        return
    backlog = (
        f"about {now.backlog_posts:,} posts, the oldest from {duration(now.backlog_age_s)} ago "
        f"({now.waiting_entries:,} entries waiting, {now.entries_in_progress:,} in progress)"
    )
    lines = [
        ("Backlog", backlog if now.backlog_posts else "none"),
        ("Rate", f"{now.posts_per_second:,} posts a second over the last {RATE_WINDOW_S} s"),
        ("Labelled", f"{now.labelled_posts:,}"),
        ("Rejected", f"{now.rejected:,}" + ("; see `vaxlabel export --rejected`" if now.rejected else "")),
        *([("Lost", f"{now.lost_entries:,} entries")] if now.lost_entries else []),
        ("Replicas", ", ".join(f"{name} {count}" for name, count in sorted(now.replicas.items())) or "none"),
        *(("Model", model) for model in now.models),
        *([("Problem", problem) for problem in now.problems] or [("Problems", "none")]),
    ]
    for name, text in lines:
        print(f"{name:<10}{text}")


def requeue(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Only those whose reason contains this.")] = "",
    archive: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Where the archive is, if it was moved or copied."),
    ] = None,
) -> None:
    """Move rejected posts back to the input, to be tried again."""
    from vaxlabel.client import open_streams
    from vaxlabel_shared.archive.history import archive_folders
    from vaxlabel_shared.archive.rejections import missing_rejections
    from vaxlabel_shared.streams.requeue import requeue as put_back

    streams = open_streams()
    folders = archive_folders(streams, archive)
    _say(f"Rejections put back: {put_back(streams, reason, folders):,}")
    if gap := missing_rejections(streams, folders):
        _say(gap)
        raise typer.Exit(1)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
