"""Joins concurrent requests' posts into batches, since a call to the models costs the same for one or many.

There is no timer: posts wait for company only while earlier batches keep the models busy.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from dataclasses import dataclass

from vaxlabel_shared.batching import batched
from vaxlabel_shared.records import Post, ResultData

Label = Callable[[Sequence[Post]], Awaitable[list[ResultData]]]

BATCH_POSTS = 64
PATIENCE_S = 120  # for each batch; long enough for a model's replica to restart
_BATCH_CHARACTERS = 50_000
_PARTIAL_BATCHES = 2  # one with the models, and one on its way

_log = logging.getLogger("ray.serve")


class UnavailableError(Exception):
    """The models cannot take work now, which is no post's fault."""


class PostFailedError(Exception):
    """A model failed on this post even when it was sent alone."""


@dataclass
class _Job:
    posts: list[Post]
    first_index: int
    outcome: asyncio.Future[list[ResultData]]

    def settle(self, outcome: list[ResultData] | Exception) -> None:
        if self.outcome.done():  # its caller has left
            return
        if isinstance(outcome, Exception):
            self.outcome.set_exception(outcome)
        else:
            self.outcome.set_result(outcome)


class Batcher:
    def __init__(self, label: Label):
        self._label = label
        self._waiting: deque[_Job] = deque()
        self._batches: set[asyncio.Task[None]] = set()
        self._one_suspect_at_a_time = asyncio.Lock()
        self.queued_posts = 0

    async def label(self, posts: Sequence[Post]) -> list[ResultData]:
        """A large request goes a batch at a time, so that small ones get their turn in between."""
        results: list[ResultData] = []
        for part in batched(posts, BATCH_POSTS, _BATCH_CHARACTERS, lambda post: len(post.text)):
            job = _Job(part, len(results), asyncio.get_running_loop().create_future())
            self._waiting.append(job)
            self._start_batches()
            self.queued_posts += len(part)
            try:
                results += await asyncio.wait_for(job.outcome, PATIENCE_S)
            except TimeoutError:
                raise UnavailableError(f"the models gave no answer in {PATIENCE_S} seconds") from None
            finally:
                self.queued_posts -= len(part)
        return results

    def _start_batches(self) -> None:
        self._waiting = deque(job for job in self._waiting if not job.outcome.done())
        for jobs in batched(list(self._waiting), BATCH_POSTS, BATCH_POSTS, lambda job: len(job.posts)):
            is_full = sum(len(job.posts) for job in jobs) >= BATCH_POSTS
            if not is_full and len(self._batches) >= _PARTIAL_BATCHES:
                return
            for _ in jobs:
                self._waiting.popleft()
            # Serve cancels the calls made in a request's context when that one caller hangs up.
            task = asyncio.create_task(self._run(jobs), context=Context())
            self._batches.add(task)
            task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._batches.discard(task)
        self._start_batches()

    async def _call(self, posts: list[Post]) -> list[ResultData]:
        try:
            return await asyncio.wait_for(self._label(posts), PATIENCE_S)
        except TimeoutError:
            raise UnavailableError(f"the models gave no answer in {PATIENCE_S} seconds") from None

    async def _run(self, jobs: list[_Job]) -> None:
        try:
            results = iter(await self._call([post for job in jobs for post in job.posts]))
        except UnavailableError as error:
            for job in jobs:
                job.settle(error)
        except Exception:
            _log.exception("A batch of HTTP requests failed. Trying its posts one by one.")
            # A post that kills a replica also fails the other batches there, so suspects must not overlap.
            async with self._one_suspect_at_a_time:
                for job in jobs:
                    job.settle(await self._one_by_one(job))
        else:
            for job in jobs:
                job.settle([next(results) for _ in job.posts])

    async def _one_by_one(self, job: _Job) -> list[ResultData] | Exception:
        results: list[ResultData] = []
        for index, post in enumerate(job.posts, job.first_index):
            if job.outcome.done():
                break
            try:
                results += await self._call([post])
            except UnavailableError as error:
                return error
            except Exception:
                _log.exception("A post failed alone.")
                return PostFailedError(f"post {index}: a model failed on it; send the others without it")
        return results
