"""The Lua scripts in lua/, for a plain or an asyncio client.

All run when Redis is full, or it could never drain. Only `push` and `requeue` are refused then.
"""

from functools import cache
from pathlib import Path
from typing import Any

from vaxlabel_shared.streams.keys import GROUP, Keys

_FOLDER = Path(__file__).with_name("lua")
_ANY_COMMAND = "#!lua flags=allow-oom\nreturn redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"


@cache
def _source(name: str) -> str:
    flags, _, body = (_FOLDER / f"{name}.lua").read_text().partition("\n")
    return "\n".join([flags, f"local GROUP = '{GROUP}'", (_FOLDER / "ledger.lua").read_text(), body])


class Scripts:
    def __init__(self, redis: Any, keys: Keys):
        self._keys = [keys.tweets, keys.labels, keys.rejected, keys.progress, keys.ledger, keys.finished]
        self._registered = cache(redis.register_script)

    def run(self, name: str, *arguments: Any, own_key: str | None = None) -> Any:
        return self._registered(_source(name))([*self._keys, own_key] if own_key else self._keys, arguments)

    def despite_oom(self, command: str, key: str, *arguments: Any) -> Any:
        """One small write, which a full Redis would refuse as a plain command."""
        return self._registered(_ANY_COMMAND)([key], [command, *arguments])
