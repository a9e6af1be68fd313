"""The usual spellings of a time, as ISO 8601."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime

from dateutil import parser

Orders = frozenset[str]

ANY_ORDER: Orders = frozenset({"mdy", "dmy", "ymd"})
SHORT_DATE = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)(?!\d)")

_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
_JAPANESE_DATE = re.compile(r"(\d+)年(\d+)月(\d+)日")
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
# dateutil follows POSIX, where GMT+9 is nine hours behind. People and JavaScript mean ahead.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?")
# Only names that mean one thing: CST and IST do not.
_ZONE_HOURS = {
    "JST": 9,
    "CET": 1,
    "CEST": 2,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
_MAX_CHARACTERS = 100
_ADVICE = "write it as 2021-03-25T14:30:00Z"


def iso_time(spelling: str) -> str:
    """A day stays a day, and a time without a zone gets none."""
    moment = _parse(with_iso_day(spelling.strip(), ANY_ORDER))
    return moment.isoformat().replace("+00:00", "Z")


def common_orders(spellings: Iterable[str]) -> Orders:
    """The orders of day, month and year that fit all of these: 3/25/2021 shows how to read 3/4/2021."""
    return ANY_ORDER.intersection(*{frozenset(fits) for each in spellings if (fits := _readings(each))})


def with_iso_day(spelling: str, orders: Orders) -> str:
    """Rewrites a leading date such as 3/4/21, if these orders leave it one meaning."""
    days = {day for order, day in _readings(spelling).items() if order in orders}
    return SHORT_DATE.sub(str(days.pop()), spelling, count=1) if len(days) == 1 else spelling


def _readings(spelling: str) -> dict[str, date]:
    readings: dict[str, date] = {}
    if match := SHORT_DATE.match(spelling):
        for order in ANY_ORDER:
            year, month, day = (match[order.index(part) + 1] for part in "ymd")
            # A two-digit year is of this century, and no post comes from the future.
            if len(year) == 4 or (len(year) == 2 and int(year) <= date.today().year % 100):
                with suppress(ValueError):
                    readings[order] = date(int(year if len(year) == 4 else f"20{year}"), int(month), int(day))
    return readings


def _parse(spelling: str) -> date:
    if unix := _UNIX_TIME.fullmatch(spelling):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    for exact in (date.fromisoformat, datetime.fromisoformat, lambda text: datetime.strptime(text, _TWITTER)):
        with suppress(ValueError):
            return exact(spelling)
    if len(spelling) > _MAX_CHARACTERS:
        raise ValueError(f"too long to be a time; {_ADVICE}")
    return _parse_loosely(spelling)


def _parse_loosely(spelling: str) -> date:
    plain = _NAMED_OFFSET.sub(r"\1", _JAPANESE_DATE.sub(r"\1-\2-\3 ", spelling))
    day_may_lead = not re.match(r"\d{4}", plain)
    # Read with two sets of defaults, so that anything left to a guess shows as a difference.
    guesses = ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), day_may_lead))
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            one, other = (
                parser.parse(plain, default=at, dayfirst=first, tzinfos=_ZONES) for at, first in guesses
            )
    except (ValueError, ArithmeticError, parser.UnknownTimezoneWarning):
        raise ValueError(f"cannot read {spelling!r} as a time; {_ADVICE}") from None
    if one != other or len(_readings(plain)) > 1:
        raise ValueError(f"the day, month or year of {spelling!r} is ambiguous; {_ADVICE}")
    return one if ":" in plain or one.hour else one.date()
