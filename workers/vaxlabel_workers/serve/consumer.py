"""The Consumer deployment: runs the pump for as long as its replica lives."""

import asyncio
import gc
import logging
from contextlib import suppress
from functools import partial

import orjson
from ray import serve
from redis import RedisError

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.connection import connect_async
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_workers.serve.config import DeployArgs
from vaxlabel_workers.serve.health import Health, read_health
from vaxlabel_workers.serve.metrics import Metrics
from vaxlabel_workers.serve.pump import Pump
from vaxlabel_workers.serve.remote_pipeline import Handles, label_as_json
from vaxlabel_workers.serve.scaling import BATCHES_PER_REPLICA

_REPORT_EVERY_S = 2
_REPORT_LIFE_S = 10

_log = logging.getLogger("ray.serve")


class Consumer:
    _pumping: asyncio.Task[None] | None = None

    async def __init__(self, models: Handles, options: DeployArgs):  # type: ignore[misc]
        settings = load_settings()
        if not settings.redis_url:
            raise VaxlabelError("set VAXLABEL_REDIS_URL on every node before Ray starts")
        replica = serve.get_replica_context()
        self._app_name = replica.app_name
        self._redis = connect_async(settings.redis_url.get_secret_value())
        self._keys = Keys(settings.stream_prefix)
        self._models = [handle.deployment_name for handle in models.values()]
        self._metrics = Metrics()
        self._inbox = Inbox(self._redis, self._keys, replica.replica_id.unique_id, trim=options.trim_input)
        self._pump = Pump(
            self._inbox,
            partial(label_as_json, models),
            BATCHES_PER_REPLICA * options.min_replicas,
            options.reclaim_after_s,
            observe=self._metrics.note_progress,
        )
        self._reporting = asyncio.create_task(self._keep_reporting())
        self._pumping = asyncio.create_task(self._pump.run())
        # A batch makes thousands of containers, and each full collection would walk all of Ray's modules.
        gc.freeze()
        gc.set_threshold(50_000)

    async def _keep_reporting(self) -> None:
        while True:
            try:
                health = await asyncio.to_thread(read_health, self._app_name)
                self._follow(health)
                await self._report(health)
            except Exception:  # labelling goes on while Serve's controller restarts
                _log.exception("Cannot report on the replicas.")
            await asyncio.sleep(_REPORT_EVERY_S)

    def _follow(self, health: Health) -> None:
        self._metrics.note_health(health)
        if replicas := max(health.replicas.get(model, 0) for model in self._models):
            self._pump.window = BATCHES_PER_REPLICA * replicas

    async def _report(self, health: Health) -> None:
        """Through Redis, so that `vaxlabel status` needs no access to Ray."""
        report = {"replicas": health.replicas, "models": health.models, "problems": health.problems}
        try:
            await self._inbox.report(orjson.dumps(report), _REPORT_LIFE_S)
            self._metrics.note_backlog(await self._inbox.backlog())
        except RedisError:
            self._metrics.note_backlog(None)

    async def check_health(self) -> None:
        """Serve cannot see a background task die. Redis being down is no reason to restart."""
        if self._pumping and self._pumping.done() and not self._reporting.done():
            raise RuntimeError("the consumer loop has ended") from self._pumping.exception()

    async def drain(self) -> None:
        """Take no more entries, and finish those in hand."""
        if self._pumping and not self._reporting.done():
            self._reporting.cancel()
            self._pump.stop()
            await self._pumping
            with suppress(RedisError):
                await self._redis.delete(self._keys.replicas)

    async def __del__(self) -> None:
        """Serve awaits this before it ends a replica, also one whose start failed."""
        await self.drain()
