"""Groups a stream of items, so that neither many nor large ones exhaust memory."""

from collections.abc import Callable, Iterable, Iterator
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
