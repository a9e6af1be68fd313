"""The usual spellings of a time, as ISO 8601.

A spelling is split into its day and its clock. Days repeat, so reading one is slow and cached.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache

from dateutil import parser

# Orders of day, month and year that a date may be in.
Orders = frozenset[str]

ANY_ORDER: Orders = frozenset({"mdy", "dmy", "ymd"})

_SHORT_DATE = re.compile(r"(?:\w{3,9},? )?(\d\d?)[/. -] ?(\d\d?)[/. -] ?(\d{4}|\d\d)\.?")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}){0,3}(?:\.\d+)?")  # 2001 to 2033
_EXCEL_DAYS = re.compile(r"[345]\d{4}([.,]\d+)?")
_ONLY_DIGITS = re.compile(r"(20\d{6})(\d{4}|\d{6})")
# `fromisoformat` takes more: it reads 14.30 as 14:00:00.3, and any character as the T.
_ISO_TIME = re.compile(r"[\d-]{8,10}(?:[T ]\d\d(?!\.).*)?")
_DOTTED_CLOCK = re.compile(r"(?<=\d )(\d\d?)[.h](\d\d)(?:\.(\d\d))?$")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_JAPANESE_DATE = re.compile(r"(\d+)年 ?(\d+)月 ?(\d+)日(?: ?[(（].[)）])?")
_SETTLED_DAY = re.compile(r"\d{4}\D|\d{8}$|.*[A-Za-z]{3}")
# Only names that mean one thing: CST and IST do not.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "JST": 9, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_CLOCK = re.compile(
    r"(\d(?<![\d+]\d)\d?)(?::(\d\d?)(?::(\d\d?)([.,]\d+)?)?|(?= ?[APap]\.?[Mm]\b))"
    r"(?:\s?([APap])\.?[Mm]\b\.?)?"
    rf"(?: ?({'|'.join(_ZONE_HOURS)})\b)?(?: ?([+-])(\d\d?):?(\d\d)?\b)?(?: \([\w ]+\))?"
)
_JAPANESE_CLOCK = re.compile(r"(午前|午後)? ?(\d\d?)[:時](\d\d?)分?(?::?(\d\d?)秒?)?")
_JAPANESE_HALVES = {"午前": "am", "午後": "pm"}
# Most times come like this, and need only be checked.
_TIDY = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+)?(Z|\+00:00)?")
_MAX_CHARACTERS = 100
_ADVICE = "write it as 2021-03-25T14:30:00Z"


class AmbiguousDateError(ValueError):
    """The day could be told from the month, given their order."""


def iso_time(spelling: str) -> str:
    """A day stays a day, and a time without a zone gets none."""
    if tidy := _TIDY.fullmatch(spelling):
        datetime.fromisoformat(spelling)  # raises on 30 February
        return f"{tidy[1]}T{tidy[2]}{'Z' if tidy[3] else ''}"
    return read_time(spelling, ANY_ORDER)[0]


def is_time(spelling: str) -> bool:
    try:
        iso_time(spelling)
    except ValueError as error:
        return isinstance(error, AmbiguousDateError)
    return True


def read_time(spelling: str, orders: Orders) -> tuple[str, Orders]:
    """Also gives those of `orders` that fit: 3/25/2021 shows how to read 3/4/2021."""
    spelling = spelling.strip()
    if len(spelling) > _MAX_CHARACTERS:
        raise ValueError(f"too long to be a time; {_ADVICE}")
    if spelling[:4].isdigit() and "/" not in spelling and (moment := _machine_time(spelling)):
        return moment.isoformat().replace("+00:00", "Z"), orders
    try:
        day, clock = _split(spelling if spelling.isascii() else _from_japanese(spelling))
        days, fitting = _days(day, orders)
    except (ValueError, ArithmeticError):
        raise ValueError(f"cannot read {spelling!r} as a time; {_ADVICE}") from None
    if not days:
        raise ValueError(f"{spelling!r} has its day and month in another order than the other dates")
    if len(days) > 1:
        raise AmbiguousDateError(f"the day, month or year of {spelling!r} is ambiguous; {_ADVICE}")
    return days[0] + clock, fitting


def _machine_time(spelling: str) -> date | None:
    if spelling[4:5] != "-":
        if unix := _UNIX_TIME.fullmatch(spelling):
            return datetime.fromtimestamp(int(unix[1]), UTC)
        if excel := _EXCEL_DAYS.fullmatch(spelling):
            moment = _EXCEL_EPOCH + timedelta(seconds=round(float(spelling.replace(",", ".")) * 86_400))
            return moment if excel[1] else moment.date()
        if digits := _ONLY_DIGITS.fullmatch(spelling):
            spelling = "T".join(digits.groups())
    if _ISO_TIME.fullmatch(spelling):
        with suppress(ValueError):
            return (datetime if len(spelling) > len("2021-03-25") else date).fromisoformat(spelling)
    return None


def _from_japanese(spelling: str) -> str:
    return _JAPANESE_CLOCK.sub(
        lambda at: f" {at[2]}:{at[3]}:{at[4] or 0}{_JAPANESE_HALVES.get(at[1], '')}",
        unicodedata.normalize("NFKC", spelling),
        count=1,
    )


@lru_cache(maxsize=256)
def _split(spelling: str) -> tuple[str, str]:
    """The day as it was spelled, and the clock in ISO 8601."""
    if ":" not in spelling:
        spelling = _DOTTED_CLOCK.sub(lambda at: ":".join(at.groups("00")), spelling)
    if not (clock := _CLOCK.search(spelling)):
        return spelling, ""
    hours, minutes, seconds, fraction, half, name, sign, zone_hours, zone_minutes = clock.groups("")
    if half and int(hours) <= 12:
        hours = str(int(hours) % 12 + 12 * (half in "pP"))
    plain = f"T{hours.zfill(2)}:{minutes.zfill(2)}:{seconds.zfill(2)}"
    time.fromisoformat(plain)  # raises on 25:61
    if fraction.strip(".,0"):
        plain += f".{fraction[1:7]:0<6}"
    day = f"{spelling[: clock.start()]} {spelling[clock.end() :]}"
    return day, plain + _zone(name, sign, zone_hours, zone_minutes)


@lru_cache(maxsize=256)
def _zone(name: str, sign: str, hours: str, minutes: str) -> str:
    if not name and not sign:
        return ""
    offset = timedelta(hours=int(hours or _ZONE_HOURS[name]), minutes=int(minutes or 0))
    return timezone(-offset if sign == "-" else offset).tzname(None).removeprefix("UTC") or "Z"


@lru_cache(maxsize=8192)
def _days(day: str, orders: Orders) -> tuple[list[str], Orders]:
    """The days that this may be, and the orders that it fits."""
    readings = _readings(day.strip(" ,·-").removesuffix("T"))
    fitting = orders.intersection(readings)
    return list({str(readings[order]) for order in fitting}), fitting


def _readings(day: str) -> dict[str, date]:
    """What the day is in each order that it fits."""
    readings: dict[str, date] = {}
    if match := _SHORT_DATE.fullmatch(day):
        for order in ANY_ORDER:
            year, month, number = (match[order.index(part) + 1] for part in "ymd")
            # A two-digit year is of this century, and no post comes from the future.
            if len(year) == 4 or (len(year) == 2 and int(year) <= date.today().year % 100):
                with suppress(ValueError):
                    readings[order] = date(2000 * (len(year) == 2) + int(year), int(month), int(number))
    elif _SETTLED_DAY.match(day):  # by a leading year or a month's name
        plain = _JAPANESE_DATE.sub(r"\1-\2-\3", day)
        # A part that is missing comes from the default, and so differs between the two.
        one, other = (parser.parse(plain, default=at) for at in (datetime(2000, 1, 1), datetime(2004, 3, 3)))
        if one == other and one.time() == time():
            readings = dict.fromkeys(ANY_ORDER, one.date())
    if not readings:
        raise ValueError(day)
    return readings
