"""Sends made-up tweets straight to Redis, and keeps count of what comes out for each."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import orjson
import redis

from vaxlabel_shared.streams.keys import GROUP, Keys

KEYS = Keys("vaxlabel")

_PATIENCE_S = 300
_TRICKLE_EVERY_S = 0.05
_BAD_SHARE = 0.002
_AUDITORS = "auditors"
_WORDS = "the vaccine is today they say that this was untested harmful greedy available wonderful".split()  # noqa: SIM905

Tweet = dict[str, str]


class ChaosError(Exception):
    """The service did not do what it promises, or a fault could not be made."""


class Traffic:
    def __init__(self, url: str, rng: random.Random):
        self.redis = redis.Redis.from_url(url, legacy_responses=False)
        self.sent: dict[str, Tweet] = {}
        self.unfinished: set[str] = set()
        self.bad: set[str] = set()
        self.entries: dict[bytes, list[Tweet]] = {}
        self.labelled: Counter[str] = Counter()
        self.rejected: Counter[str] = Counter()
        self.trickling = False
        self._rng, self._last_rejection, self._next_trickle = rng, b"0-0", 0.0
        self.start_clock()

    def start_clock(self) -> None:
        self.started = self._last_result = time.monotonic()
        self.longest_pause_s = 0.0

    def join(self) -> None:
        """As a consumer group, which the archiver must not trim past."""
        self.redis.xgroup_create(KEYS.labels, _AUDITORS, "0", mkstream=True)

    def make(self, count: int) -> list[Tweet]:
        texts = (" ".join(self._rng.choices(_WORDS, k=self._rng.randint(5, 20))) for _ in range(count))
        return [{"id": str(len(self.sent) + at), "text": text} for at, text in enumerate(texts)]

    def expect(self, tweets: list[Tweet]) -> None:
        self.sent |= {tweet["id"]: tweet for tweet in tweets}
        self.unfinished.update(tweet["id"] for tweet in tweets)

    def send(self, tweets: list[Tweet]) -> bytes:
        fields = tweets[0] if len(tweets) == 1 else {"batch": orjson.dumps(tweets)}
        entry_id = self.redis.xadd(KEYS.tweets, fields)
        self.entries[entry_id] = tweets
        self.expect(tweets)
        return entry_id

    def burst(self, count: int) -> None:
        """Entries of every size, with a blank tweet here and there."""
        while count > 0:
            tweets = self.make(min(count, self._rng.choice([1, 1, 5, 20, 60, 200])))
            for tweet in tweets:
                if self._rng.random() < _BAD_SHARE:
                    tweet["text"] = " "
                    self.bad.add(tweet["id"])
            self.send(tweets)
            count -= len(tweets)

    def pending(self) -> dict[bytes, bytes]:
        """The entries that Consumers have in hand, and whose they are."""
        entries = self.redis.xpending_range(KEYS.tweets, GROUP, "-", "+", 10_000)
        return {entry["message_id"]: entry["consumer"] for entry in entries}

    def is_finished(self, entry_id: bytes) -> bool:
        return self.unfinished.isdisjoint(tweet["id"] for tweet in self.entries[entry_id])

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Tweets trickle in and outcomes are counted meanwhile."""
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            with suppress(redis.ConnectionError, redis.exceptions.OutOfMemoryError):
                self._collect()
                self._trickle()
            with suppress(redis.ConnectionError):
                if condition():
                    return
            if time.monotonic() > deadline:
                raise ChaosError(f"waited {_PATIENCE_S} s for {what}")
            time.sleep(0.02)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= end, "time to pass")

    def settle(self) -> None:
        """Until every tweet sent so far, and a new one, has an outcome."""
        self.wait(self.redis.ping, "Redis")
        self.send(self.make(1))
        awaited = set(self.unfinished)
        self.wait(lambda: awaited.isdisjoint(self.unfinished), "the outcome of every tweet")

    def _trickle(self) -> None:
        if self.trickling and time.monotonic() >= self._next_trickle:
            self._next_trickle = time.monotonic() + _TRICKLE_EVERY_S
            self.send(self.make(1 + len(self.entries) % 4))

    def _collect(self) -> None:
        if not self.sent:
            return
        reply = self.redis.xreadgroup(_AUDITORS, "chaos", {KEYS.labels: ">"}, noack=True) or {}
        ids = [
            result["id"]
            for entries in reply.values()
            for _, fields in entries
            for result in orjson.loads(fields[b"results"])
        ]
        if ids:
            now = time.monotonic()
            self.longest_pause_s = max(self.longest_pause_s, now - self._last_result)
            self._last_result = now
        self.labelled.update(ids)
        self.unfinished.difference_update(ids)
        for entry_id, fields in self.redis.xrange(KEYS.rejected, b"(" + self._last_rejection):
            self._last_rejection = entry_id
            tweet_id = json.loads(fields[b"input"])["id"]
            self.rejected[tweet_id] += 1
            self.unfinished.discard(tweet_id)
