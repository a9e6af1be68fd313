"""`vaxlabel up`"""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from vaxlabel.cli.options import Model, NoGate, Only, Quality, label_options

Port = Annotated[int, typer.Option(min=0, max=65535, help="On loopback; 0 is any free port.")]


def up(
    folder: Annotated[
        Path | None,
        typer.Option(
            "--dir", file_okay=False, help="Where Redis keeps its data. Default: your state folder."
        ),
    ] = None,
    redis_port: Port = 6380,
    http_port: Port = 8000,
    only: Only = None,
    quality: Quality = "fast",
    concern_model: Model = None,
    emotion_model: Model = None,
    no_gate: NoGate = False,
) -> None:
    """Run Redis, Ray and the labelling service on this machine, until Ctrl-C."""
    from vaxlabel_cluster.stack import local_stack
    from vaxlabel_shared.settings import load_settings
    from vaxlabel_shared.streams.connection import without_credentials

    options = label_options(only, quality, concern_model, emotion_model, no_gate)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs ignoring it
    folder = folder or load_settings().state_dir / "redis"
    with suppress(KeyboardInterrupt), local_stack(options, folder, redis_port, http_port) as stack:
        print(
            f"Ready. Redis: {without_credentials(stack.redis_url)}  HTTP: {stack.http_url}/label", flush=True
        )
        stack.watch()
