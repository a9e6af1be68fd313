"""What the user chooses about an analysis."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

Period = Literal["day", "week"]

# The emotion paper's four and one more brand. Only those that occur are shown.
DEFAULT_KEYWORDS = (
    *("vaccine", "Pfizer", "Moderna", "AstraZeneca", "Omicron"),
    *("ワクチン", "ファイザー", "モデルナ", "アストラゼネカ", "オミクロン"),
)


@dataclass(frozen=True)
class Options:
    keywords: tuple[str, ...] = ()
    compare: tuple[str, str] | None = None
    meta_columns: tuple[str, ...] = ()
    time_zone: str = "UTC"
    show_handles: bool = False

    @property
    def all_keywords(self) -> list[str]:
        """Each once, whatever its letter case."""
        given = (*(self.keywords or DEFAULT_KEYWORDS), *(self.compare or ()))
        return list({keyword.lower(): keyword for keyword in given}.values())


@dataclass(frozen=True)
class View:
    """Which posts to look at, and in what steps of time."""

    period: Period | None = None
    since: date | None = None
    until: date | None = None
    language: str | None = None
    containing: str | None = None
    concern: str | None = None
    meta: tuple[tuple[str, str], ...] = ()
