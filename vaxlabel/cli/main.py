"""The list of commands, and how their errors reach the user."""

import logging
import os
import signal
import sys

import typer

from vaxlabel.cli import dashboard, deploy, evaluate, export, label, report, streams, train, up

app = typer.Typer(
    help="Label posts about vaccines with stance, concerns and emotions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    label.label,
    up.up,
    streams.push,
    export.export,
    streams.status,
    streams.requeue,
    deploy.deploy,
    report.report,
    dashboard.dashboard,
    train.train,
    evaluate.evaluate,
):
    app.command()(command)


def run() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as Ctrl-C does
    _log_to_standard_error()
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        from redis import RedisError

        from vaxlabel_shared.errors import VaxlabelError

        if not isinstance(error, VaxlabelError | OSError | RedisError):
            raise
        print(f"Error: {'Redis: ' * isinstance(error, RedisError)}{error}", file=sys.stderr)
        sys.exit(2)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looks up sys.stderr each time, since a progress bar swaps it to keep lines above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


def _log_to_standard_error() -> None:
    for package in ("vaxlabel_cluster", "vaxlabel_workers", "vaxlabel_shared"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.addHandler(_Notices())
        logger.propagate = False
