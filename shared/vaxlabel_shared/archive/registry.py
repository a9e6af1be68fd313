"""What Redis knows of the archives: where they are, how far they got, and what was trimmed behind them."""

import os
import socket
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.scripts import Scripts

Count = Literal["trimmed_labels", "trimmed_rejected"]

_TRIM = Path(__file__).with_name("trim.lua").read_text()
_FIELD = "archive:"
_SILENT_AFTER_S = 120
_UNARCHIVED_BYTES = 200_000_000


class Registration(BaseModel):
    host: str
    folder: Path
    entry_id: str
    seen_at_s: int  # by Redis's clock
    problems: list[str]

    @property
    def place(self) -> str:
        return f"{self.host}:{self.folder}"

    @property
    def is_here(self) -> bool:
        return self.host == socket.gethostname() and os.access(self.folder, os.R_OK)


def now_s(streams: Streams) -> int:
    return int(streams.redis.time()[0])


def register(streams: Streams, folder: Path, entry_id: str, problems: list[str]) -> None:
    own = Registration(
        host=socket.gethostname(),
        folder=folder,
        entry_id=entry_id,
        seen_at_s=now_s(streams),
        problems=problems,
    )
    scripts = Scripts(streams.redis, streams.keys)
    scripts.despite_oom("HSET", streams.keys.archives, _FIELD + own.place, own.model_dump_json())


def registrations(streams: Streams) -> list[Registration]:
    fields = streams.redis.hgetall(streams.keys.archives)
    return [
        Registration.model_validate_json(value)
        for name, value in sorted(fields.items())
        if name.startswith(_FIELD.encode())
    ]


def group_floors(redis: Any, key: str) -> dict[str, str]:
    """For each consumer group, the oldest entry that it may still need."""
    floors = {}
    for group in redis.xinfo_groups(key) if redis.exists(key) else []:
        oldest_pending = redis.xpending(key, group["name"])["min"]
        name = group["name"].decode(errors="replace")
        floors[name] = (oldest_pending or group["last-delivered-id"]).decode()
    return floors


def trim(streams: Streams, key: str, oldest_kept: str, archived_id: str, count: Count) -> None:
    streams.redis.register_script(_TRIM)([key, streams.keys.archives], [oldest_kept, archived_id, count])


def trimmed(streams: Streams, count: Count) -> int:
    return int(streams.redis.hget(streams.keys.archives, count) or 0)


def stream_bytes(redis: Any, key: str) -> int:
    return int(redis.memory_usage(key, samples=0) or 0)


def archive_problems(streams: Streams) -> list[str]:
    """For `status`."""
    known, now = registrations(streams), now_s(streams)
    if running := [each for each in known if now - each.seen_at_s < _SILENT_AFTER_S]:
        return [problem for each in running for problem in each.problems]
    if known:
        last = max(known, key=lambda each: each.seen_at_s)
        return [
            f"Nothing has been archived to {last.place} for {(now - last.seen_at_s) // 60:,} minutes, "
            "so results pile up in Redis. See why `vaxlabel export --follow` has stopped."
        ]
    if stream_bytes(streams.redis, streams.keys.labels) > _UNARCHIVED_BYTES:
        return ["Results pile up in Redis. Run `vaxlabel export --follow -o FOLDER` to archive them."]
    return []


def whereabouts(streams: Streams) -> str:
    """The end of a message about things that Redis no longer has."""
    elsewhere = [each.place for each in registrations(streams) if not each.is_here]
    if not elsewhere:
        return ""
    return f" There is an archive at {' and '.join(elsewhere)}: name a copy of it with --archive."
