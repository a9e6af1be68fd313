"""The cluster's Redis: the head's own, or a managed one. Its password lives only in files."""

import secrets
from pathlib import Path
from typing import Any

import psutil

from vaxlabel_cluster.local_redis import check_redis, find_server
from vaxlabel_cluster.node.layout import STATE, write_secret
from vaxlabel_cluster.ports import LOOPBACK

PORT = 6380
_MANAGED_URL = "~/.vaxlabel/managed-redis-url"
# Ray needs its part, and rewriting the append-only file can double what Redis holds.
_MEMORY_SHARE = 0.25


def prepare(cluster: dict[str, Any], address: str) -> dict[str, str]:
    """Writes the URL that the workers are sent, and returns the variables that supervisord.conf needs."""
    # The cluster file decides, since Ray leaves a file behind when its line is removed.
    if _MANAGED_URL in cluster["file_mounts"]:
        server, url = "", Path(_MANAGED_URL).expanduser().read_text(encoding="utf-8-sig").strip()
        check_redis(url)
        write_secret("client-url", url)
    else:
        server, password = find_server(), _password()
        write_secret("redis.conf", _configuration(address, password))
        write_secret("client-url", f"redis://:{password}@{LOOPBACK}:{PORT}/0")
        url = f"redis://:{password}@{address}:{PORT}/0"
    write_secret("redis-url", url)
    return {"VAXLABEL_REDIS_URL": url, "NODE_REDIS_SERVER": server, "NODE_RUNS_REDIS": str(bool(server))}


def _password() -> str:
    if not (STATE / "redis-password").exists():
        write_secret("redis-password", secrets.token_hex(32))
    return (STATE / "redis-password").read_text()


def _configuration(address: str, password: str) -> str:
    (STATE / "redis").mkdir(exist_ok=True)
    settings = {
        "bind": " ".join({LOOPBACK, address}),
        "port": PORT,
        "requirepass": password,
        "dir": f'"{STATE / "redis"}"',
        "appendonly": "yes",
        "save": '""',
        "maxmemory": int(psutil.virtual_memory().total * _MEMORY_SHARE),
        "maxmemory-policy": "noeviction",
    }
    return "".join(f"{name} {value}\n" for name, value in settings.items())
