"""The usual spellings of a time, as ISO 8601."""

import re
import warnings
from datetime import UTC, date, datetime

from dateutil import parser

_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
_JAPANESE_DATE = re.compile(r"(\d+)年(\d+)月(\d+)日")
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_MAX_CHARACTERS = 100
_ADVICE = "write it as 2021-03-25T14:30:00Z"


def iso_time(spelling: str) -> str:
    """A day stays a day, and a time without a zone gets none."""
    moment = _parse(spelling.strip())
    return moment.isoformat().replace("+00:00", "Z")


def _parse(spelling: str) -> date:
    if unix := _UNIX_TIME.fullmatch(spelling):
        return datetime.fromtimestamp(int(unix[1]), UTC)
    for exact in (date.fromisoformat, datetime.fromisoformat, lambda text: datetime.strptime(text, _TWITTER)):
        try:
            return exact(spelling)
        except ValueError:
            continue
    if len(spelling) > _MAX_CHARACTERS:
        raise ValueError(f"too long to be a time; {_ADVICE}")
    return _parse_loosely(_JAPANESE_DATE.sub(r"\1-\2-\3 ", spelling))


def _parse_loosely(spelling: str) -> date:
    day_may_lead = not re.match(r"\d{4}", spelling)
    # Read with two sets of defaults, so that anything left to a guess shows as a difference.
    guesses = ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), day_may_lead))
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            one, other = (parser.parse(spelling, default=at, dayfirst=first) for at, first in guesses)
    except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
        raise ValueError(f"cannot read {spelling!r} as a time; {_ADVICE}") from None
    if one != other:
        raise ValueError(f"the day and month of {spelling!r} are ambiguous; {_ADVICE}")
    return one if ":" in spelling or one.hour else one.date()
