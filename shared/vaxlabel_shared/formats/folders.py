"""The files that a folder stands for."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.rows import FORMAT_OF_SUFFIX, suffix_of

# Of an account archive's scripts only these hold posts. Others hold private messages.
_ARCHIVED_TWEETS = re.compile(r"tweets?(-part\d+)?\.js(\.gz)?", re.IGNORECASE)
_ABOUT_THE_DATA = ("readme", "license", "licence")
_HIDDEN = (".", "~$", "__MACOSX")  # ~$ is Excel's lock on an open workbook

_log = logging.getLogger(__name__)


def input_files(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]


def _files_in(folder: Path) -> list[Path]:
    found = sorted(_walk(folder), key=_natural_order)
    files = list(filter(_may_hold_posts, found))
    if not files:
        raise VaxlabelError(f"{folder} has no files that end in {', '.join(FORMAT_OF_SUFFIX)}")
    if other := next((path for path in found if not _may_hold_posts(path)), None):
        _log.warning("Files of other kinds passed over: %s, such as %s", len(found) - len(files), other)
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """`rglob` would pass over a folder that cannot be read, or a link to one, without a word."""
    try:
        for path in folder.iterdir():
            if path.name.startswith(_HIDDEN):
                continue
            if path.is_dir() and path.resolve() not in map(Path.resolve, path.parents):
                yield from _walk(path)
            # Leaving out empty files also leaves out the one that `> folder/results.jsonl` is about to fill.
            elif path.is_file() and path.stat().st_size:
                yield path
    except OSError as error:
        raise VaxlabelError(f"{error.filename}: {error.strerror}") from None


def _may_hold_posts(path: Path) -> bool:
    if suffix_of(path) == ".js":
        return bool(_ARCHIVED_TWEETS.fullmatch(path.name))
    return suffix_of(path) in FORMAT_OF_SUFFIX and not path.name.lower().startswith(_ABOUT_THE_DATA)


def _natural_order(path: Path) -> str:
    """part2 comes before part10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))
