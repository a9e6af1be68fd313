"""The Consumer deployment: runs the pump for as long as its replica lives."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

import orjson
from ray import serve
from ray.exceptions import RayError
from redis import RedisError

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.connection import connect_async
from vaxlabel_shared.streams.inbox import Inbox
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_workers.serve.pump import Pump
from vaxlabel_workers.serve.remote_pipeline import Handles, label_remotely

_REPORT_EVERY_S = 2
_REPORT_LIFE_S = 10


class Consumer:
    _pumping: asyncio.Task[None] | None = None

    async def __init__(self, models: Handles, batches_in_flight: int, reclaim_after_s: float):  # type: ignore[misc]
        settings = load_settings()
        if not settings.redis_url:
            raise VaxlabelError("set VAXLABEL_REDIS_URL on every node before Ray starts")
        replica = serve.get_replica_context()
        self._app_name = replica.app_name
        self._redis = connect_async(settings.redis_url.get_secret_value())
        self._keys = Keys(settings.stream_prefix)
        inbox = Inbox(self._redis, self._keys, replica.replica_id.unique_id)
        self._pump = Pump(inbox, partial(label_remotely, models), batches_in_flight, reclaim_after_s)
        self._reporting = asyncio.create_task(self._report_replicas())
        self._pumping = asyncio.create_task(self._pump.run())

    async def _report_replicas(self) -> None:
        """Through Redis, so that `vaxlabel status` needs no access to Ray."""
        while True:
            with suppress(RedisError, RayError, KeyError):
                app = (await asyncio.to_thread(serve.status)).applications[self._app_name]
                states: dict[str, Any] = {name: each.replica_states for name, each in app.deployments.items()}
                running = {name: counts.get("RUNNING", 0) for name, counts in states.items()}
                await self._redis.set(self._keys.replicas, orjson.dumps(running), ex=_REPORT_LIFE_S)
            await asyncio.sleep(_REPORT_EVERY_S)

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
