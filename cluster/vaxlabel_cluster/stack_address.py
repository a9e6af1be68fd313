"""How other commands find a running `vaxlabel up`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.files import staged
from vaxlabel_shared.settings import load_settings


def _folder() -> Path:
    return load_settings().state_dir / "running"


@contextmanager
def announced(redis_url: str, http_url: str) -> Iterator[None]:
    _folder().mkdir(parents=True, exist_ok=True, mode=0o700)  # the URL may hold a password
    file = _folder() / f"{os.getpid()}.json"
    # The lock dies with its process, which tells a running stack from one that was killed.
    with FileLock(file.with_suffix(".lock")):
        with staged(file) as staging:
            staging.write_text(json.dumps([redis_url, http_url]))
        try:
            yield
        finally:
            file.unlink(missing_ok=True)
            file.with_suffix(".lock").unlink(missing_ok=True)


def _is_running(file: Path) -> bool:
    try:
        with FileLock(file.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True


def _http_by_redis_url() -> dict[str, str]:
    return dict(json.loads(file.read_text()) for file in _folder().glob("*.json") if _is_running(file))


def find_redis_url() -> str:
    if url := load_settings().redis_url:
        return url.get_secret_value()
    urls = list(_http_by_redis_url())
    if not urls:
        raise VaxlabelError("no stack is running. Start one with `vaxlabel up`, or set VAXLABEL_REDIS_URL.")
    if len(urls) > 1:
        raise VaxlabelError("several stacks are running. Name one in VAXLABEL_REDIS_URL.")
    return urls[0]


def find_http_url() -> str | None:
    """That of the stack whose Redis `find_redis_url` gives, if `vaxlabel up` runs it."""
    try:
        return _http_by_redis_url().get(find_redis_url())
    except VaxlabelError:
        return None
