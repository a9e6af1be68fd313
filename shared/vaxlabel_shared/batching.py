"""Groups a stream of items, so that neither many nor large ones exhaust memory."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")


def batched(
    items: Iterable[Item], count: int, size: int, size_of: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """A batch ends once it has `count` items, or their sizes add up to `size`."""
    batch: list[Item] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if len(batch) == count or total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def bursts(items: Iterable[Item], count: int, patience_s: float) -> Iterator[list[Item]]:
    """For a live source: a burst ends at `count` items, or once its first has waited `patience_s`."""
    arrivals: Queue[Item | Exception] = Queue(count)

    def read() -> None:
        try:
            for item in items:
                arrivals.put(item)
            arrivals.put(StopIteration())
        except Exception as error:
            arrivals.put(error)

    Thread(target=read, daemon=True).start()
    burst: list[Item] = []
    deadline = 0.0
    while True:
        with suppress(Empty):
            arrival = arrivals.get(timeout=max(0, deadline - time.monotonic()) if burst else None)
            if isinstance(arrival, Exception):
                break
            deadline = deadline if burst else time.monotonic() + patience_s
            burst.append(arrival)
            if len(burst) < count:
                continue
        yield burst
        burst = []
    if burst:
        yield burst
    if not isinstance(arrival, StopIteration):
        raise arrival
