"""`vaxlabel push` and `status`"""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from vaxlabel.cli.options import Files
from vaxlabel.cli.progress import progress


def push(
    files: Files,
    wait: Annotated[bool, typer.Option("--wait", help="Return only once every post is labelled.")] = False,
) -> None:
    """Send files to the running service."""
    from vaxlabel.cli.input_files import InputFiles
    from vaxlabel.client import open_streams
    from vaxlabel_shared.streams.status import read_status

    streams, inputs = open_streams(), InputFiles(files)
    entries = []
    try:
        with progress("Sending", inputs.rows) as advance:
            for group in inputs.groups():
                for entry_id, posts in streams.push(group):
                    entries.append((entry_id, posts))
                    advance(posts)
    finally:
        sent = sum(posts for _, posts in entries)
        print(f"Posts sent: {sent:,}", file=sys.stderr)
    if wait:
        if not read_status(streams).replicas:
            print("No Consumer has reported lately. The posts wait until one runs.", file=sys.stderr)
        with progress("Labelling", sent) as advance:
            for entry_id, posts in entries:
                streams.wait_for_outcome(entry_id)
                advance(posts)
    inputs.exit_if_any_broken()


def status(as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False) -> None:
    """Show the service's backlog, rate and replicas."""
    from vaxlabel.client import open_streams
    from vaxlabel_shared.streams.status import RATE_WINDOW_S, read_status

    now = read_status(open_streams())
    if as_json:
        print(json.dumps(asdict(now)))
        return
    replicas = ", ".join(f"{name} {count}" for name, count in sorted(now.replicas.items()))
    print(f"Backlog   {now.waiting_entries:,} entries waiting, {now.entries_in_progress:,} in progress")
    print(f"Rate      {now.posts_per_second:,} posts a second over the last {RATE_WINDOW_S} s")
    print(f"Labelled  {now.labelled_posts:,}")
    print(f"Rejected  {now.rejected:,}" + ("; see `vaxlabel export --rejected`" if now.rejected else ""))
    print(f"Replicas  {replicas or 'none: no Consumer is running, so nothing is being labelled'}")
