"""The dashboard's server. The page polls the cheap `/status`, and asks for `/view` when there is news."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import date
from functools import lru_cache
from threading import Event, Thread
from typing import Annotated, Any

import polars as pl
from anyio import CapacityLimiter, to_thread
from fastapi import Body, FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from redis import RedisError

from vaxlabel.analysis.columns import CONCERN_FLAG, concern_flags
from vaxlabel.analysis.options import Options, Period, View
from vaxlabel.analysis.posts import meta_column
from vaxlabel.analysis.study import Study
from vaxlabel.analysis.vaccinations import Figures
from vaxlabel.report import page
from vaxlabel.report.live import LivePosts
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.table import META_PREFIX
from vaxlabel_shared.records import ResultData
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.status import read_status

_MOST_CHOICES = 200
_KEPT_VIEWS = 8


def dashboard_app(
    streams: Streams,
    live: LivePosts,
    options: Options,
    figures: Figures | None,
    label: Callable[[str], ResultData],
) -> FastAPI:
    @asynccontextmanager
    async def following(_: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        Thread(target=live.follow, args=[stop], daemon=True).start()
        yield
        stop.set()

    app = FastAPI(lifespan=following, openapi_url=None)
    # Another site could otherwise point its own name at 127.0.0.1, and read the posts.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.middleware("http")(_own_page_only)
    app.exception_handler(VaxlabelError)(lambda _, error: JSONResponse({"detail": str(error)}, 422))
    shell = page.dashboard_page(meta_columns=options.meta_columns)
    # Views queue outside the thread pool, so that no number of them holds up the status.
    one_at_a_time = CapacityLimiter(1)

    @lru_cache(maxsize=_KEPT_VIEWS)
    def rendered(received: int, view: View) -> dict[str, Any]:
        posts = live.posts()
        html = page.content(Study.of(posts, options, view, figures))
        return {"received": received, "html": html, "choices": _choices(posts, options)}

    @app.get("/")
    def home() -> HTMLResponse:
        return HTMLResponse(shell, headers={"X-Frame-Options": "DENY"})

    @app.get("/status")
    def status() -> dict[str, Any]:
        try:
            service = asdict(read_status(streams))
        except RedisError as error:
            service = {"problems": [f"Redis does not answer: {error}"]}
        return service | {"received": live.received, "problems": [*service["problems"], *live.problems()]}

    @app.get("/view")
    async def view(
        request: Request,
        period: Period | None = None,
        since: date | None = None,
        until: date | None = None,
        lang: str | None = None,
        containing: str | None = None,
        concern: str | None = None,
    ) -> JSONResponse:
        given = ((name, request.query_params.get(META_PREFIX + name)) for name in options.meta_columns)
        meta = tuple((name, value) for name, value in given if value)
        chosen = View(period, since, until, lang, containing, concern, meta)
        return JSONResponse(
            await to_thread.run_sync(lambda: rendered(live.received, chosen), limiter=one_at_a_time)
        )

    @app.post("/try")
    def try_post(text: Annotated[str, Body(embed=True)]) -> ResultData:
        return label(text)

    return app


async def _own_page_only(request: Request, call_next: Callable[[Request], Any]) -> Any:
    """Another site cannot read the answers, but could still keep the machine busy with requests."""
    if request.url.path != "/" and request.headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return Response(status_code=403)
    return await call_next(request)


def _choices(posts: pl.DataFrame, options: Options) -> dict[str, list[str]]:
    """For each filter that is a list."""

    def commonest(column: pl.Expr) -> list[str]:
        counts = posts.group_by(value=column).len().drop_nulls().cast({"value": pl.String})
        return sorted(counts.top_k(_MOST_CHOICES, by=["len", "value"])["value"])

    return {
        "lang": commonest(pl.col("lang")),
        "concern": [flag.removeprefix(CONCERN_FLAG) for flag in concern_flags(posts)],
        **{META_PREFIX + name: commonest(meta_column(name)) for name in options.meta_columns},
    }
