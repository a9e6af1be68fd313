"""How numbers, dates and labels are written on the page."""

from collections.abc import Sequence
from datetime import date

import pycld2

from vaxlabel.analysis.columns import CONCERN_FLAG, EMOTION_SCORES, STANCE_FLAG
from vaxlabel_shared.labels import HESITANT, NO_LISTED_REASON

NOTHING = "–"

LANGUAGES = {code: name.replace("_", " ").title() for name, code in pycld2.LANGUAGES} | {"und": "unknown"}
MEANINGS = {
    "unnecessary": "vaccines are not needed, or other remedies are better",
    "mandatory": "vaccination should not be required",
    "pharma": "drug companies are after profit, or cannot be trusted",
    "conspiracy": "a hidden plan lies behind vaccines",
    "political": "politicians push vaccines for their own ends",
    "country": "distrust of the country that a vaccine comes from",
    "rushed": "vaccines were not tested enough",
    "ingredients": "what is in vaccines, or the technology behind them",
    "side-effect": "side effects, including deaths",
    "ineffective": "vaccines do not work",
    "religious": "religious objections",
    NO_LISTED_REASON: "hesitant, but for none of the listed reasons",
}
_PLAINER = {
    STANCE_FLAG + HESITANT: "hesitant",
    STANCE_FLAG + "pro": "pro-vaccine",
    CONCERN_FLAG + NO_LISTED_REASON: "no listed reason",
}


def label(column: str) -> str:
    """The name of a flag or score column."""
    if column.startswith((CONCERN_FLAG, STANCE_FLAG)):
        return _PLAINER.get(column) or column.partition(":")[2]
    return column.replace("_", " ", 1) if column.startswith(EMOTION_SCORES) else column


def whole(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def number(value: float | None, digits: int = 2) -> str:
    return NOTHING if value is None else f"{value:z,.{digits}f}".replace("-", "−")


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def interval(share: float | None, low: float, high: float) -> str:
    return NOTHING if share is None else f"{percent(share)} ({low * 100:.1f}–{high * 100:.1f})"


def signed(share: float | None) -> str:
    """In percentage points."""
    return NOTHING if share is None else f"{share * 100:+z.1f}".replace("-", "−").replace("+0.0", "0.0")


def p_value(p: float | None) -> str:
    return NOTHING if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def p_phrase(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def day(when: date | None) -> str:
    return NOTHING if when is None else f"{when.day} {when:%b %Y}"


def days(first: date | None, last: date | None) -> str:
    if first is None or last is None or first == last:
        return day(first)
    return (
        f"{first.day} {first:%b} to {day(last)}"
        if first.year == last.year
        else f"{day(first)} to {day(last)}"
    )


def listed(items: Sequence[str], most: int = 4) -> str:
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
