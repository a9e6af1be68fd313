"""How the service is doing, read from Redis alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from redis import ResponseError

from vaxlabel_shared.archive.registry import archive_problems, group_floors
from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.entries import Fields, id_parts
from vaxlabel_shared.streams.keys import GROUP
from vaxlabel_shared.streams.requeue import count_rejections

Commits = list[tuple[float, Fields]]  # the last 1,000 or so, each with its age in seconds

RATE_WINDOW_S = 10
_STALLED_S = 60
_BEHIND_S = 300
_RECENT_LOSS_S = 86_400
_RECENT_REJECTIONS_S, _FEW_REJECTIONS = 600, 10
_HELD_INPUT_S = 3600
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
    commits = [(_age_s(at, backlog), fields) for at, fields in redis.xrange(keys.progress)]
    quiet_s = commits[-1][0] if commits else backlog.age_s
    health = orjson.loads(redis.get(keys.replicas) or b"{}")
    return Status(
        waiting_entries=backlog.waiting_entries,
        entries_in_progress=backlog.entries_in_progress,
        backlog_posts=backlog.posts,
        backlog_age_s=backlog.age_s,
        labelled_posts=int(commits[-1][1][b"total"]) if commits else 0,
        rejected=count_rejections(streams),
        lost_entries=backlog.lost_entries,
        posts_per_second=_rate(commits),
        replicas=health.get("replicas", {}),
        models=health.get("models", []),
        problems=[
            *health.get("problems", []),
            *_backlog_problems(backlog, bool(health), quiet_s),
            *_rejection_problems(commits),
            *_group_problems(streams, backlog),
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
            "a producer's XADD does. Send those posts again; `push` needs --again."
        )


def _rejection_problems(commits: Commits) -> Iterator[str]:
    labelled, rejected = (_sum(commits, name, _RECENT_REJECTIONS_S) for name in (b"added", b"rejected"))
    if rejected > max(labelled, _FEW_REJECTIONS):
        yield (
            f"Most of the latest posts were rejected: {rejected:,} of {labelled + rejected:,}. "
            "`vaxlabel export --rejected` says why."
        )


def _group_problems(streams: Streams, backlog: Backlog) -> Iterator[str]:
    key = streams.keys.tweets
    for name, floor in group_floors(streams.redis, key).items():
        for entry_id, _ in streams.redis.xrange(key, f"({floor}", count=1) if name != GROUP else []:
            if (age_s := _age_s(entry_id, backlog)) > _HELD_INPUT_S:
                yield (
                    f"The group {name} is {duration(age_s)} behind, so the input piles up in Redis. "
                    f"If it is not in use: XGROUP DESTROY {key} {name}"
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


def _rate(commits: Commits) -> float:
    window_s: float = RATE_WINDOW_S
    if commits and commits[0][1][b"total"] != commits[0][1][b"added"]:
        window_s = min(window_s, max(commits[0][0], 0.001))  # a busy service has trimmed the rest
    return round(_sum(commits, b"added", RATE_WINDOW_S) / window_s, 1)


def _sum(commits: Commits, name: bytes, within_s: float) -> int:
    return sum(int(fields.get(name, 0)) for age_s, fields in commits if age_s <= within_s)


def _age_s(entry_id: bytes, backlog: Backlog) -> float:
    return (backlog.now_ms - id_parts(entry_id)[0]) / 1000
