"""How text stays whole, and stays text, in a spreadsheet."""

import re

# Only tables with this column were escaped by us; anyone else's apostrophes are their own.
MARK_OF_RESULTS = "concern_model"

_FORMULA = re.compile(r"'*(?:\s*[-=+@]|[\t\r])")


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def continued_column(column: str, number: int) -> str:
    """Where piece 2, 3... of a value goes, when it is too long for a cell of a workbook."""
    return f"{column} (part {number})"
