"""`vaxlabel dashboard`"""

import socket
from typing import Annotated

import typer

from vaxlabel.cli import report
from vaxlabel.cli.options import Model, label_options


def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes any free port.")] = 8050,
    keep: Annotated[int, typer.Option(min=1, help="How many of the latest results to hold.")] = 1_000_000,
    time_zone: report.TimeZone = "UTC",
    keywords: report.Keywords = None,
    by: report.By = None,
    compare: report.Compare = None,
    vaccinations: report.Vaccinations = None,
    country: report.Country = None,
    columns: report.Columns = None,
    show_handles: report.ShowHandles = False,
    concern_model: Model = None,
    emotion_model: Model = None,
) -> None:
    """Show the report live, for the running service. The model options are for trying a post."""
    options = report.analysis_options(keywords, by, compare, time_zone, show_handles)
    figures = report.daily_figures(vaccinations, country, columns)

    import uvicorn

    from vaxlabel.client import open_streams
    from vaxlabel.report.dashboard import dashboard_app
    from vaxlabel.report.live import LivePosts
    from vaxlabel.report.trial import trial_labeller
    from vaxlabel_cluster.ports import LOOPBACK, free_port

    streams = open_streams()
    label = trial_labeller(label_options(None, "fast", concern_model, emotion_model, False))
    app = dashboard_app(streams, LivePosts(streams, options, keep), options, figures, label)
    with socket.create_server((LOOPBACK, free_port(port, "--port") if port else 0)) as listener:
        print(f"Dashboard: http://{LOOPBACK}:{listener.getsockname()[1]}/ (Ctrl-C stops it)", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)).run([listener])
