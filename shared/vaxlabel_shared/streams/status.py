"""How the service is doing, read from Redis alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from redis import ResponseError

from vaxlabel_shared.archive.registry import archive_problems, trimmed
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.entries import id_parts
from vaxlabel_shared.streams.keys import Keys

RATE_WINDOW_S = 10
_STALLED_S = 60
_BEHIND_S = 300
_RECENT_LOSS_S = 86_400
_NEARLY_FULL = 0.9


@dataclass(frozen=True)
class Status:
    waiting_entries: int
    entries_in_progress: int
    backlog_posts: int
    """Estimated."""
    backlog_age_s: float
    labelled_posts: int
    rejected: int
    lost_entries: int
    posts_per_second: float
    replicas: dict[str, int]
    """Running replicas by deployment; empty when no Consumer has reported lately."""
    models: list[str]
    problems: list[str]


def read_status(streams: Streams) -> Status:
    redis, keys, backlog = streams.redis, streams.keys, streams.backlog()
    newest = redis.xrevrange(keys.progress, count=1)
    quiet_s = (backlog.now_ms - id_parts(newest[0][0])[0]) / 1000 if newest else backlog.age_s
    health = orjson.loads(redis.get(keys.replicas) or b"{}")
    return Status(
        waiting_entries=backlog.waiting_entries,
        entries_in_progress=backlog.entries_in_progress,
        backlog_posts=backlog.posts,
        backlog_age_s=backlog.age_s,
        labelled_posts=int(newest[0][1][b"total"]) if newest else 0,
        rejected=redis.xlen(keys.rejected) + trimmed(streams, "trimmed_rejected"),
        lost_entries=backlog.lost_entries,
        posts_per_second=_rate(redis, keys, backlog.now_ms),
        replicas=health.get("replicas", {}),
        models=health.get("models", []),
        problems=[
            *health.get("problems", []),
            *_backlog_problems(backlog, bool(health), quiet_s),
            *_redis_problems(redis),
            *archive_problems(streams),
        ],
    )


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


def _backlog_problems(backlog: Backlog, has_consumer: bool, quiet_s: float) -> Iterator[str]:
    if not has_consumer:
        yield (
            "No Consumer is running, so nothing is being labelled. Posts wait in Redis until one starts: "
            "see `vaxlabel up`, or `serve status` on a cluster."
        )
    elif (stalled_s := min(quiet_s, backlog.age_s)) > _STALLED_S:
        yield (
            f"Posts are waiting, but none has been labelled for {duration(stalled_s)}. "
            "The models may be starting or failing; the Consumer's log says which."
        )
    elif backlog.age_s > _BEHIND_S:
        yield (
            f"The service is behind: its oldest post has waited {duration(backlog.age_s)}. "
            "If that keeps growing, it needs more replicas."
        )
    if backlog.lost_entries and backlog.now_ms - backlog.last_loss_ms < _RECENT_LOSS_S * 1000:
        when = datetime.fromtimestamp(backlog.last_loss_ms / 1000, UTC)
        yield (
            f"Entries lost before they were labelled: {backlog.lost_entries:,}, the last noticed at "
            f"{when:%Y-%m-%d %H:%M} UTC. Something else deleted or trimmed the input stream, as MAXLEN in "
            "a producer's XADD does. Those posts must be sent again."
        )


def _redis_problems(redis: Any) -> Iterator[str]:
    try:
        info = redis.info()
    except ResponseError:
        yield "Redis's memory and durability cannot be checked, since this user may not run INFO."
        return
    limit, policy = info.get("maxmemory", 0), info.get("maxmemory_policy", "noeviction")
    used = info.get("used_memory", 0) - info.get("mem_not_counted_for_evict", 0)
    usage = f"{used / 1e6:,.0f} of {limit / 1e6:,.0f} MB"
    if limit and used >= limit:
        yield (
            f"Redis is full ({usage}) and refuses new posts. Those in it are still labelled. "
            "Archive the results with `vaxlabel export --follow`, or raise maxmemory."
        )
    elif limit and used >= limit * _NEARLY_FULL:
        yield f"Redis is nearly full ({usage}). Once it is, it refuses new posts."
    if limit and policy != "noeviction":
        loses = "whole streams" if policy.startswith("allkeys") else "the records that let `push` resume"
        yield f"Redis's eviction policy is {policy}, so it may delete {loses}. Set it to noeviction."
    if info.get("aof_enabled") == 0 and not info.get("connected_slaves"):
        yield "Redis has no append-only file, so a restart loses its recent writes. Set appendonly yes."
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        yield "Redis cannot write to its disk, and may refuse all writes until it can. Is the disk full?"
    if info.get("role") == "slave":
        yield "This Redis is a read-only replica. Name its primary in VAXLABEL_REDIS_URL."


def _rate(redis: Any, keys: Keys, now_ms: int) -> float:
    since_ms = now_ms - RATE_WINDOW_S * 1000
    recent = redis.xrange(keys.progress, since_ms)
    if not recent:
        return 0.0
    # A busy service trims this stream to less than the window.
    first_id, first = recent[0]
    if len(recent) == redis.xlen(keys.progress) and first[b"total"] != first[b"added"]:
        since_ms = id_parts(first_id)[0]
    posts = sum(int(fields[b"added"]) for _, fields in recent)
    return round(posts * 1000 / max(1, now_ms - since_ms), 1)
