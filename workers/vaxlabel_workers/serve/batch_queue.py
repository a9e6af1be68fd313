"""Runs a replica's batches one at a time, off the event loop, which must keep answering health checks."""

import asyncio
import itertools
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import PriorityQueue
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")

# A batch lets smaller ones go first for this long per post.
# So a lone HTTP post skips the stream's queue, yet no batch starves.
_YIELD_S = 0.01
_HUNG_AFTER_S = 120
_SLOWEST_CHARACTERS_PER_S = 1000


class BatchQueue:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._waiting = PriorityQueue[tuple[float, int, float, Callable[[], Any], Future[Any]]]()
        self._arrivals = itertools.count()
        self._deadline = math.inf

    @property
    def is_hung(self) -> bool:
        return time.monotonic() > self._deadline

    async def run(self, work: Callable[[], Outcome], texts: list[str]) -> Outcome:
        turn = time.monotonic() + _YIELD_S * len(texts)
        limit_s = _HUNG_AFTER_S + sum(map(len, texts)) / _SLOWEST_CHARACTERS_PER_S
        outcome = Future[Outcome]()
        self._waiting.put((turn, next(self._arrivals), limit_s, work, outcome))
        self._thread.submit(self._run_next)
        return await asyncio.wrap_future(outcome)

    def _run_next(self) -> None:
        *_, limit_s, work, outcome = self._waiting.get()
        if not outcome.set_running_or_notify_cancel():
            return
        self._deadline = time.monotonic() + limit_s
        try:
            outcome.set_result(work())
        except BaseException as error:  # a panic in Rust, as from the tokenizer, is no Exception
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
        finally:
            self._deadline = math.inf
