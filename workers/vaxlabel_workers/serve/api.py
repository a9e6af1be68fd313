"""The app's HTTP ingress: `POST /label` with one post or an array of them."""

from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from vaxlabel_shared.records import MAX_BATCH_BYTES, BadPostError, check_batch_size, parse_json, parse_posts
from vaxlabel_workers.serve.remote_pipeline import Handles, label_remotely


class Api:
    def __init__(self, models: Handles, consumer: Any):
        """`consumer` is never called. Serve runs only what is bound beneath the ingress."""
        self._models = models

    async def __call__(self, request: Request) -> Response:
        if request.url.path.rstrip("/") != "/label":
            return _reply(404, {"detail": "the only route is POST /label"})
        if request.method != "POST":
            return _reply(405, {"detail": "send posts with POST"}, {"Allow": "POST"})
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BATCH_BYTES:
                return _reply(413, {"detail": f"the request is over the limit of {MAX_BATCH_BYTES:,} bytes"})
        try:
            sent = parse_json(bytes(body), "the request")
            items = sent if isinstance(sent, list) else [sent]
            check_batch_size(items)
            posts = parse_posts(items)
        except BadPostError as error:
            return _reply(422, {"detail": str(error).encode(errors="backslashreplace").decode()})
        results = await label_remotely(self._models, posts)
        return _reply(200, results if isinstance(sent, list) else results[0])


def _reply(status: int, content: Any, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content), status, headers, "application/json")
