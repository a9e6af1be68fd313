"""Talks to a running service through its Redis."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from vaxlabel.inputs import Frame, PostLike, is_frame, posts_of
from vaxlabel_cluster.stack_address import find_redis_url
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import Post, Result, ResultData
from vaxlabel_shared.settings import load_settings
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys
from vaxlabel_shared.streams.sending import Sent


def open_streams(redis_url: str | None = None) -> Streams:
    return Streams(connect(redis_url or find_redis_url()), Keys(load_settings().stream_prefix))


class Client:
    """Without a URL, uses VAXLABEL_REDIS_URL or the stack that `vaxlabel up` started."""

    def __init__(self, redis_url: str | None = None):
        self._streams = open_streams(redis_url)
        self._unconfirmed: list[bytes] = []
        self._unfollowed: dict[bytes, Sent] = {}
        # Kept here, so that a caller who leaves `follow` early loses nothing.
        self._finished: deque[ResultData] = deque()
        self._refusals: list[str] = []

    def push(
        self, posts: PostLike | Iterable[PostLike] | Frame, *, text_column: str | int | None = None
    ) -> int:
        """Sends whatever `Labeler.label` takes, and says how many posts that was."""
        given: Any = posts
        if not is_frame(given, text_column):
            with posts_of(given) as checked:
                return self._send(checked)
        from vaxlabel.frames import posts_to_push

        return self._send(posts_to_push(given, text_column))

    def _send(self, posts: Iterable[Post]) -> int:
        count = 0
        for sent in self._streams.push(posts):
            self._unconfirmed.append(sent.entry_id)
            self._unfollowed[sent.entry_id] = sent
            count += sent.posts
        return count

    def wait(self, timeout_s: float | None = None) -> None:
        """Until all that this client pushed is labelled. TimeoutError if an entry takes longer than given."""
        for entry_id in self._unconfirmed:
            self._streams.wait_for_outcome(entry_id, timeout_s)
        self._unconfirmed.clear()

    def follow(self, timeout_s: float | None = None) -> Iterator[Result]:
        """The results of what this client pushed, each once, as they are finished.

        TimeoutError after `timeout_s` without one. Calling again carries on from there.
        """
        outcomes = self._streams.outcomes(list(self._unfollowed.values()), timeout_s)
        while True:
            while self._finished:
                yield Result(**self._finished.popleft())
            try:
                outcome = next(outcomes)
            except StopIteration:
                break
            except VaxlabelError:  # they have left Redis, and would fail every later call too
                self._unfollowed.clear()
                raise
            if self._unfollowed.pop(outcome.source, None):
                self._finished += outcome.results
                self._refusals += (rejection["reason"] for rejection in outcome.rejections)
        reasons, self._refusals = self._refusals, []
        if reasons:
            raise VaxlabelError(
                f"the service refused {len(reasons):,} of the posts; see `vaxlabel export --rejected`. "
                f"The first: {reasons[0]}"
            )

    def watch(self, timeout_s: float | None = None) -> Iterator[Result]:
        """Everyone's results from now on, as they are finished. Ends after `timeout_s` without one."""
        outcomes = self._streams.follow(timeout_s=timeout_s)
        return (Result(**data) for outcome in outcomes for data in outcome.results)

    def results(self, archive: str | Path | None = None, partial: bool = False) -> Iterator[Result]:
        """Everyone's results so far, from the archive and the stream, as `vaxlabel export` gives them."""
        from vaxlabel_shared.archive.history import History

        history = History(self._streams, Path(archive) if archive else None, partial)
        return (Result(**data) for batch in history.new_results() for data in batch)

    def close(self) -> None:
        self._streams.redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
