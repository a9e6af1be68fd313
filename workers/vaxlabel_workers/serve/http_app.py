"""The HTTP routes, with their limits and errors. Nothing here needs Ray."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Annotated, Any, Literal

import orjson
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from vaxlabel_shared.records import (
    MAX_BATCH_BYTES,
    MAX_BATCH_POSTS,
    MAX_JSON_VALUES,
    BadPostError,
    Post,
    Result,
    parse_json,
    parse_post,
    parse_posts,
)
from vaxlabel_workers.serve.access import check_local, check_token
from vaxlabel_workers.serve.batcher import Batcher, Label, PostFailedError, UnavailableError

MOST_REQUESTS = 256
_MOST_QUEUED_POSTS = 2048
_MOST_HELD_BYTES = 2 * MAX_BATCH_BYTES
_UPLOAD_S = 60
_QUICK_TO_PARSE_BYTES = 50_000

_ERRORS = {
    401: "The token is missing or wrong.",
    403: "No token is set, and the caller is not a program on the service's machine.",
    408: f"The body took over {_UPLOAD_S} seconds to arrive.",
    413: f"Over {MAX_BATCH_POSTS:,} posts, {MAX_BATCH_BYTES:,} bytes or {MAX_JSON_VALUES:,} JSON values.",
    422: "The body is not JSON, or a post is wrong. Nothing was labelled.",
    429: "The service is busy. Try again after `Retry-After` seconds.",
    500: "A model failed on the post that is named.",
    503: "The models are down or not answering. Try again after `Retry-After` seconds.",
}

Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def _busy() -> HTTPException:
    return HTTPException(429, "the service is busy; try again shortly", {"Retry-After": "1"})


def _unavailable(why: str) -> HTTPException:
    return HTTPException(503, why, {"Retry-After": "5"})


def _check_size(size: int) -> None:
    if size > MAX_BATCH_BYTES:
        raise HTTPException(413, f"the request is over the limit of {MAX_BATCH_BYTES:,} bytes")


class _Intake:
    """Bounds the requests in hand, and the memory that their bodies take."""

    def __init__(self) -> None:
        self._requests = self._bytes = 0

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        _check_size(int(request.headers.get("content-length", 0)))
        if self._requests >= MOST_REQUESTS:
            raise _busy()
        chunks, size = [], 0
        self._requests += 1
        try:
            try:
                async with asyncio.timeout(_UPLOAD_S):
                    async for chunk in request.stream():
                        chunks.append(chunk)
                        size += len(chunk)
                        self._bytes += len(chunk)
                        _check_size(size)
                        if self._bytes > _MOST_HELD_BYTES:
                            raise _busy()
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(408, f"the body did not arrive within {_UPLOAD_S} seconds") from None
            yield b"".join(chunks)
        finally:
            self._requests -= 1
            self._bytes -= size


def _parse(body: bytes) -> Post | list[Post]:
    try:
        sent = parse_json(body, "the request")
        if not isinstance(sent, list):
            return parse_post(sent)
        if len(sent) > MAX_BATCH_POSTS:
            raise HTTPException(413, f"the request has {len(sent):,} posts; the limit is {MAX_BATCH_POSTS:,}")
        return parse_posts(sent)
    except BadPostError as error:
        detail = str(error).encode(errors="backslashreplace").decode()
        if detail.startswith("the request is not JSON"):  # often a form, bare text or JSON Lines
            detail += '. Send one post, such as {"text": "..."}, or an array of posts'
        raise HTTPException(413 if detail.startswith("the request is over") else 422, detail) from None


def _request_schema() -> dict[str, Any]:
    """The route reads its own body, to stop at the limit and to take `curl -d` without a content type."""
    post = Post.model_json_schema()
    content = {
        "schema": {"anyOf": [post, {"type": "array", "items": post, "maxItems": MAX_BATCH_POSTS}]},
        "example": {"id": "1", "text": "They skipped the long-term trials. I won't take this vaccine."},
    }
    return {"requestBody": {"required": True, "content": {"application/json": content}}}


def _documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _ERRORS[status]} for status in statuses}


def http_app(label_posts: Label, models_down: Callable[[], list[str]], token: str | None) -> FastAPI:
    summary = "Labels posts about vaccines with stance, concerns and emotion intensities."
    app = FastAPI(title="vaxlabel", summary=summary, version=version("vaxlabel"), redoc_url=None)
    batcher, intake = Batcher(label_posts), _Intake()

    def check_models() -> None:
        if down := models_down():
            raise _unavailable(f"no replica is running for: {', '.join(down)}")

    @app.get("/health", responses=_documented(503))
    async def health() -> Health:
        """Whether every model has a running replica. Needs no token."""
        check_models()
        return Health()

    @app.post(
        "/label",
        response_model=Result | list[Result],
        responses=_documented(*_ERRORS),
        openapi_extra=_request_schema(),
    )
    async def label(request: Request, credentials: Credentials) -> Response:
        """One post gives one result. An array of posts gives an array of results, in the same order."""
        if token:
            check_token(credentials.credentials if credentials else None, token)
        else:
            check_local(request)
        check_models()
        async with intake.body_of(request) as body:
            sent = (
                _parse(body) if len(body) < _QUICK_TO_PARSE_BYTES else await asyncio.to_thread(_parse, body)
            )
            if batcher.queued_posts >= _MOST_QUEUED_POSTS:
                raise _busy()
            try:
                results = await batcher.label(sent if isinstance(sent, list) else [sent])
            except UnavailableError as error:
                raise _unavailable(str(error)) from None
            except PostFailedError as error:
                raise HTTPException(500, str(error)) from None
        content = results if isinstance(sent, list) else results[0]
        return Response(orjson.dumps(content), media_type="application/json")

    return app
