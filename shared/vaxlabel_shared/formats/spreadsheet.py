"""Keeps text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

# Only tables with this column were escaped by us; anyone else's apostrophes are their own.
MARK_OF_RESULTS = "concern_model"

_FORMULA = re.compile(r"'*(?:\s*[-=+@]|[\t\r])")


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
