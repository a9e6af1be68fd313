"""Tells a post that breaks the models from models that are broken.

A failed batch is tried again in pieces, and a failed piece post by post. One try runs at a time among
all Consumers, so that a replica killed by one post takes no other down with it. A post is rejected only
if it fails alone several times running while made-up posts, sent just before, all succeed.
"""

import asyncio
import logging
import math
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from redis import RedisError

from vaxlabel_shared.language import detect_language
from vaxlabel_shared.records import Post
from vaxlabel_shared.streams.entries import Entry
from vaxlabel_shared.streams.inbox import Inbox, Results

Label = Callable[[Sequence[Post]], Awaitable[Results]]

MOST_TRIES = 3
# Every failed try may cost a replica's restart, so pieces shrink faster than by halves.
_PIECES = 16
# So many that models which fail at random, as with one bad replica among several, are caught at it.
_CONTROLS = 30
_BASE_TIME_LIMIT_S, _CHARACTERS_PER_S = 300, 1000
_REASON = f"the models failed on this post {MOST_TRIES} times, while they labelled others"

_log = logging.getLogger("ray.serve")


@dataclass
class _Suspect:
    entry: Entry
    place: int
    post: Post
    failures: int | None = None
    """Alone and in a row. Redis is asked only once, for what earlier Consumers have counted."""


async def label_in_time(label: Label, posts: Sequence[Post]) -> Results:
    """The limit is only for a call that hangs: a slow model behind a queue must stay well within it."""
    async with asyncio.timeout(
        _BASE_TIME_LIMIT_S + sum(len(post.text) for post in posts) / _CHARACTERS_PER_S
    ):
        return await label(posts)


class Isolation:
    def __init__(
        self,
        inbox: Inbox,
        label: Label,
        make_way: Callable[[], Awaitable[None]],
        turn_ms: int,
        pause_s: float,
    ):
        self._inbox, self._label, self._make_way = inbox, label, make_way
        self._turn_ms, self._pause_s = turn_ms, pause_s

    async def label(self, entries: list[Entry], singly: bool) -> Results:
        """Outlasts any outage. A post that is to blame moves to its entry's rejections, and has no result."""
        suspects = [
            _Suspect(entry, place, post)
            for entry in entries
            for place, post in zip(entry.places(), entry.posts, strict=True)
        ]
        return await self._in_pieces(suspects, len(suspects) if singly else _PIECES) if suspects else []

    async def _in_pieces(self, suspects: list[_Suspect], pieces: int) -> Results:
        results: list[object] = []
        size = math.ceil(len(suspects) / pieces)
        for start in range(0, len(suspects), size):
            piece = suspects[start : start + size]
            while (own := await self._try_in_turn(piece)) is None and len(piece) == 1:
                pass
            results += await self._in_pieces(piece, _PIECES) if own is None else own
        return results

    async def _try_in_turn(self, piece: list[_Suspect]) -> Results | None:
        """One try, once the models answer. None if it failed."""
        while True:
            try:
                async with self._inbox.turn(self._turn_ms):
                    if await self._try([_control("en")]) is not None:
                        await self._make_way()
                        if len(piece) == 1:
                            return await self._try_alone(piece[0])
                        return await self._try([suspect.post for suspect in piece])
            except RedisError as error:
                _log.warning("Cannot use Redis, trying again: %s", error)
            await asyncio.sleep(self._pause_s)

    async def _try_alone(self, suspect: _Suspect) -> Results | None:
        entry, place, post = suspect.entry, suspect.place, suspect.post
        if suspect.failures is None:
            suspect.failures = await self._inbox.tries(entry.id, place)
        if suspect.failures >= MOST_TRIES:
            _log.error("Rejecting post %d of entry %s: %s.", place, entry.id.decode(), _REASON)
            entry.refuse(place, _REASON)
            return []
        try:
            # Counted beforehand and in Redis, since the process that this post kills may be ours.
            await self._inbox.set_tries(entry.id, place, suspect.failures + 1)
            others_succeed = not suspect.failures or await self._others_succeed(post)
            results = await self._try([post])
            suspect.failures = suspect.failures + 1 if results is None and others_succeed else 0
        finally:  # a try that a redeploy or Redis has cut short is not the post's fault
            with suppress(RedisError):
                await self._inbox.set_tries(entry.id, place, suspect.failures)
        if results is None:
            await asyncio.sleep(self._pause_s)
        return results

    async def _others_succeed(self, post: Post) -> bool:
        """In the post's own language, which may have a model of its own."""
        try:
            language = detect_language(post.text, post.lang)
        except Exception:
            language = "en"
        return None not in await asyncio.gather(*(self._try([_control(language)]) for _ in range(_CONTROLS)))

    async def _try(self, posts: list[Post]) -> Results | None:
        try:
            return await label_in_time(self._label, posts)
        except Exception as error:
            _log.warning("The models failed: %s", str(error).strip().rpartition("\n")[2] or repr(error))
            return None


def _control(language: str) -> Post:
    """New each time, so that no cache answers it, and so short that its tag decides its language."""
    return Post(text=f"vaccine {secrets.randbelow(10**9)}", lang=language)
