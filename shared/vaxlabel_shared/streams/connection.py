"""Connections to Redis, and its address in a form that is safe to print."""

from typing import Any
from urllib.parse import urlsplit

import redis
import redis.asyncio

from vaxlabel_shared.errors import VaxlabelError

# A blocking read must return well within the socket's timeout, which Redis knows nothing of.
BLOCK_MS = 1000
# from_url() retries nothing, which is right: a replayed XADD would double a batch.
_OPTIONS: dict[str, Any] = {"socket_timeout": 30, "socket_connect_timeout": 5, "legacy_responses": False}


def without_credentials(url: str) -> str:
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("redis", "rediss", "unix") and parts.port != 0 and "@" not in parts.path
    except ValueError:
        valid = False
    if not valid:
        raise VaxlabelError(
            "the Redis URL should look like redis://:password@host:6379/0, "
            "with any / ? # or @ in the password percent-encoded"
        )
    return url


def connect(url: str) -> Any:
    """A client that is known to work."""
    client = redis.Redis.from_url(_checked(url), **_OPTIONS)
    try:
        client.ping()
    except redis.RedisError as error:
        client.close()
        raise VaxlabelError(f"cannot use Redis at {without_credentials(url)}: {error}") from None
    return client


def connect_async(url: str) -> Any:
    """A client that connects on first use, so that a replica can start while Redis is down."""
    return redis.asyncio.Redis.from_url(_checked(url), **_OPTIONS)
