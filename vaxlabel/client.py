"""Talks to a running service through its Redis."""

from collections.abc import Iterable, Iterator
from typing import Self

from vaxlabel.inputs import PostLike, as_posts
from vaxlabel_cluster.stack_address import find_redis_url
from vaxlabel_shared.records import Result
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys


def open_streams(redis_url: str | None = None) -> Streams:
    return Streams(connect(redis_url or find_redis_url()), Keys(load_settings().stream_prefix))


class Client:
    """Without a URL, uses VAXLABEL_REDIS_URL or the stack that `vaxlabel up` started."""

    def __init__(self, redis_url: str | None = None):
        self._streams = open_streams(redis_url)
        self._unconfirmed: list[bytes] = []

    def push(self, posts: PostLike | Iterable[PostLike]) -> None:
        self._unconfirmed += [entry_id for entry_id, _ in self._streams.push(as_posts(posts))]

    def wait(self, timeout_s: float | None = None) -> None:
        """Until all that this client pushed is labelled. TimeoutError if an entry takes longer than given."""
        for entry_id in self._unconfirmed:
            self._streams.wait_for_outcome(entry_id, timeout_s)
        self._unconfirmed.clear()

    def results(self) -> Iterator[Result]:
        """Every result now in the stream, whoever pushed its post."""
        return (Result(**data) for batch in self._streams.results() for data in batch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._streams.redis.close()
