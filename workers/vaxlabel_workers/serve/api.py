"""The app's ingress: puts the HTTP routes in front of the model deployments."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError

from vaxlabel_shared.records import Post, ResultData
from vaxlabel_shared.settings import load_settings
from vaxlabel_workers.serve.batcher import UnavailableError
from vaxlabel_workers.serve.health import running_replicas
from vaxlabel_workers.serve.http_app import MOST_REQUESTS, http_app
from vaxlabel_workers.serve.remote_pipeline import Handles, label_remotely

# Serve lets in more than the routes take, so the excess gets their 429 at once. Past that it answers 503.
API_OPTIONS = {"max_ongoing_requests": 2 * MOST_REQUESTS, "max_queued_requests": 2 * MOST_REQUESTS}

_WATCH_S = 2

_log = logging.getLogger("ray.serve")


@serve.ingress()
class Api:
    def __init__(self, models: Handles, *beneath: Any):
        """`beneath` is never called. Serve runs only what is bound beneath the ingress."""
        self._models = models
        self._down: list[str] = []
        self._watching = asyncio.create_task(self._watch_models())

    def __serve_build_asgi_app__(self) -> FastAPI:
        token = load_settings().api_token
        return http_app(self._label, lambda: self._down, token.get_secret_value() if token else None)

    async def _label(self, posts: Sequence[Post]) -> list[ResultData]:
        try:
            return await label_remotely(self._models, posts)
        except (BackPressureError, DeploymentUnavailableError):
            raise UnavailableError("the models are taking no work now") from None

    async def _watch_models(self) -> None:
        """A call to a deployment without replicas waits rather than fails, so ask Serve which those are."""
        while True:
            await asyncio.sleep(0.2 if self._down else _WATCH_S)
            try:
                self._down = await asyncio.to_thread(self._models_down)
            except Exception as error:  # the models go on working while Serve's controller restarts
                _log.warning("Cannot tell whether the models are up: %s", error)
                self._down = []

    def _models_down(self) -> list[str]:
        running = running_replicas(serve.get_replica_context().app_name)
        return [task for task, handle in self._models.items() if not running.get(handle.deployment_name)]
