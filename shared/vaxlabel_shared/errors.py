"""The one exception that commands show as a message rather than a traceback."""

from pydantic import ValidationError

_PLAINER = {
    "missing": "is missing",
    "string_unicode": "is not valid UTF-8",
    "extra_forbidden": "no such setting",
}


class VaxlabelError(Exception):
    """Something the user can put right. The message says what."""


def describe(error: ValidationError) -> str:
    """One line naming each wrong field, without echoing its value."""
    problems = (
        (
            ".".join(map(str, problem["loc"])),
            _PLAINER.get(problem["type"]) or problem["msg"].removeprefix("Value error, "),
        )
        for problem in error.errors()
    )
    return "; ".join(f"{field}: {why}" if field else why for field, why in problems)
