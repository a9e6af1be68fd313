"""How text stays whole, and stays text, in a spreadsheet."""

import re

# Only tables with this column were escaped by us; anyone else's apostrophes are their own.
MARK_OF_RESULTS = "concern_model"

# What a spreadsheet saves in place of a text that it took for a formula.
FORMULA_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#ERROR!", "#N/A", "#DIV/0!", "Err:501", "Err:508", "Err:509")

# Excel in East Asia takes the full-width signs too.
FORMULA_START = "'*(?:\\s*[-=+@\uff0d\uff1d\uff0b\uff20]|[\t\r])"
# A negative number is no formula, and with an apostrophe it would no longer be a number.
_FORMULA = re.compile(r"(?!-[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?\Z)" + FORMULA_START)


def escape_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def continued_column(column: str, number: int) -> str:
    """Where piece 2, 3... of a value goes, when it is too long for a cell of a workbook."""
    return f"{column} (part {number})"
