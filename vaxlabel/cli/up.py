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
            "--dir", file_okay=False, help="For Redis's data and the archive. Default: your state folder."
        ),
    ] = None,
    redis_port: Port = 6380,
    http_port: Port = 8000,
    metrics_port: Annotated[
        int, typer.Option(min=0, max=65535, help="For Prometheus. Set RAY_AUTH_TOKEN, and scrape with that.")
    ] = 0,
    archive: Annotated[
        Path | None, typer.Option(file_okay=False, help="Where results are archived. Default: inside --dir.")
    ] = None,
    no_archive: Annotated[
        bool, typer.Option("--no-archive", help="Leave archiving, and so trimming, to another process.")
    ] = False,
    only: Only = None,
    quality: Quality = "fast",
    concern_model: Model = None,
    emotion_model: Model = None,
    no_gate: NoGate = False,
) -> None:
    """Run Redis, Ray, the labelling service and its archiver on this machine, until Ctrl-C."""
    from vaxlabel_cluster.stack import Ports, default_archive, local_stack
    from vaxlabel_shared.settings import load_settings
    from vaxlabel_shared.streams.connection import without_credentials

    if archive and no_archive:
        raise typer.BadParameter("cannot go with --archive", param_hint="--no-archive")
    options = label_options(only, quality, concern_model, emotion_model, no_gate)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs ignoring it
    folder = folder or load_settings().state_dir / "redis"
    archive = None if no_archive else (archive or default_archive(folder)).resolve()
    ports = Ports(redis_port, http_port, metrics_port)
    with suppress(KeyboardInterrupt), local_stack(options, folder, ports, archive) as stack:
        print(
            f"Ready. Redis: {without_credentials(stack.redis_url)}  HTTP: {stack.http_url}/label  "
            f"Archive: {archive or 'none'}",
            flush=True,
        )
        stack.watch()
