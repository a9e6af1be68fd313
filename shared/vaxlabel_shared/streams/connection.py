"""Connections to Redis, and its address in a form that is safe to print."""

from typing import Any
from urllib.parse import urlsplit

import redis
import redis.asyncio

from vaxlabel_shared.errors import VaxlabelError

BLOCK_MS = 1000
# from_url() retries nothing, which is right: a replayed XADD would double a batch. Protocol 3 would
# send the password in HELLO, and a server or proxy that lacks HELLO quotes its arguments in the error.
_OPTIONS: dict[str, Any] = {
    "socket_timeout": 20,
    "socket_connect_timeout": 5,
    "legacy_responses": False,
    "protocol": 2,
}
_BAD_URL = (
    "the Redis URL should look like redis://user:password@host:6379/0 (rediss:// for TLS), with any "
    "/ ? # or @ in the password percent-encoded, and only redis-py's options after a ?"
)


def without_credentials(url: str) -> str:
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('?')[0]}"


def block_ms(client: Any) -> int:
    """A blocking read must return well within the socket's timeout, which Redis knows nothing of."""
    return max(1, min(BLOCK_MS, int(client.get_connection_kwargs()["socket_timeout"] * 1000 / 3)))


def connect(url: str) -> Any:
    """A client that is known to work."""
    client = _client(redis.Redis, url)
    try:
        client.ping()
    except redis.RedisError as error:
        client.close()
        raise VaxlabelError(f"cannot use Redis at {without_credentials(url)}: {error}") from None
    return client


def connect_async(url: str) -> Any:
    """A client that connects on first use, so that a replica can start while Redis is down."""
    return _client(redis.asyncio.Redis, url)


def _client(kind: Any, url: str) -> Any:
    """Any complaint about a malformed URL might quote a piece of its password."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment or parts.port == 0:
            raise ValueError
        client = kind.from_url(url, **_OPTIONS)
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # an unknown option would fail only on first use
    except (ValueError, TypeError, redis.RedisError):
        raise VaxlabelError(_BAD_URL) from None
    return client
