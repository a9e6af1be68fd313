"""What every reader gives."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from vaxlabel_shared.errors import VaxlabelError

# The longest line, JSON value or row of a workbook. Each is held in memory whole.
MAX_ROW_CHARACTERS = 32_000_000


@dataclass(slots=True)
class Row:
    line: int
    cells: dict[str, Any]
    sheet: str = ""


@dataclass(frozen=True, slots=True)
class BrokenRow:
    """Line 0 stands for the file, or for all that was left of it."""

    line: int
    reason: str
    sheet: str = ""


class UnreadableError(VaxlabelError):
    """A file cannot be read any further. The message says why, and leaves naming it to the caller."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """The spelling under which a column is looked up: "Created At" is created_at."""
    return re.sub(r"\s+", "_", name.strip().casefold())
