"""Keeps the posts that hold a keyword, in some random minutes of each day (Ramos et al., WASSA 2022)."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache

from vaxlabel_shared.cleaning import normalise
from vaxlabel_shared.records import BadPostError, Post

MINUTES_IN_A_DAY = 24 * 60

# Found anywhere in a word, as in #CovidVaccine and antivaxxer.
VACCINE_KEYWORDS = (
    *("vaccin", "vax", "immunis", "immuniz", "inoculat", "mrna", "flu shot", "covid shot"),
    *("booster shot", "booster dose", "covid booster", "pfizer", "biontech", "astrazeneca", "covishield"),
    *("sinovac", "sinopharm", "sputnik v", "gardasil", "comirnaty"),
    *("ワクチン", "接種", "副反応", "反ワク", "予防注射"),
    *("ファイザー", "モデルナ", "アストラゼネカ", "ノババックス"),
)
# Found only as words: not in hijab, Punjab or modernas.
VACCINE_WORDS = ("jab", "jabs", "jabbed", "unjabbed", "moderna", "mmr")

_LINK = re.compile(r"https?://[!-~]+")


@dataclass(frozen=True)
class Sampling:
    keywords: tuple[str, ...] = ()
    vaccine_keywords: bool = False
    minutes_per_day: int | None = None
    seed: int = 0

    def keeps(self, post: Post) -> bool:
        if not self._searches and not self.minutes_per_day:
            return True
        keywords = self._keywords_in(post.text) if self._searches else iter([""])
        if not self.minutes_per_day:
            return any(keywords)
        for keyword in keywords:
            day, minute = _minute_of(post)
            if minute in _minutes(self.seed, day, keyword, self.minutes_per_day):
                return True
        return False

    def _keywords_in(self, text: str) -> Iterator[str]:
        # A short link is random letters, which sooner or later spell vax.
        text = _folded(_LINK.sub(" ", text))
        return (word for word, search in self._searches.items() if word in text and search(text))

    @cached_property
    def _searches(self) -> dict[str, Callable[[str], object]]:
        words = VACCINE_WORDS * self.vaccine_keywords
        anywhere = (*VACCINE_KEYWORDS * self.vaccine_keywords, *map(_folded, self.keywords))
        whole = {word: re.compile(rf"(?<![a-z]){word}(?![a-z])").search for word in words}
        return {**whole, **dict.fromkeys(anywhere, bool)}


def _folded(text: str) -> str:
    return " ".join((text if text.isascii() else normalise(text)).casefold().split())


def _minute_of(post: Post) -> tuple[date, int]:
    if not post.created_at or "T" not in post.created_at:
        raise BadPostError("created_at: sampling by minute needs a date with the time of day")
    moment = datetime.fromisoformat(post.created_at)
    if moment.tzinfo and moment.year not in (date.min.year, date.max.year):
        moment = moment.astimezone(UTC)
    return moment.date(), moment.hour * 60 + moment.minute


@lru_cache(maxsize=16_384)
def _minutes(seed: int, day: date, keyword: str, count: int) -> frozenset[int]:
    """These depend on nothing else, so the order of posts and how they are split into files do not matter."""
    return frozenset(random.Random(f"{seed} {day} {keyword}").sample(range(MINUTES_IN_A_DAY), count))
