"""Writing that either completes or leaves the old file as it was."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _flush(path: Path) -> None:
    """Without this, a power cut could leave the new name on an empty file."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A path to write a file or folder at, which takes the destination's place on success."""
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = destination.with_name(f".{destination.name}.{os.getpid()}.partial")
    try:
        yield staging
        if destination.is_file():
            shutil.copymode(destination, staging)
        _flush(staging)
        staging.replace(destination)
        _flush(destination.parent)
    finally:
        if staging.is_dir():
            shutil.rmtree(staging)
        staging.unlink(missing_ok=True)
