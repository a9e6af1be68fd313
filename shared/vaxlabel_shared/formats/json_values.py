"""The objects in JSON text: one on each line, indented one after another, or in arrays.

Brackets and commas between objects are only stepped over, so an array of any size streams.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, cast

from vaxlabel_shared.formats.row import MAX_ROW_CHARACTERS, BrokenRow, Row

# An archive's tweets.js assigns its array to a variable.
_BETWEEN = re.compile(r"(?:[\s,\[\]]+|(?:window\.YTD|Grailbird\.data)[\w.]{1,100} ?=|;)*+")
_INDENTED = re.compile(r"\{[ \t\r]*\n([ \t]+)")
_CLOSING = re.compile(r"[ \t]*\}")
# Outside an array, and inside one.
_NEXT_OBJECT = (re.compile(r"\}\s*\{"), re.compile(r"\}\s*,\s*\{"))
_SMALL_CHARACTERS = 1 << 17
# The parser reports a value such as `fals` or `\ud83d\ud` at its start, though only its end is missing.
_LONGEST_TOKEN = 16
_parse = json.JSONDecoder().raw_decode


def json_rows(blocks: Iterator[str]) -> Iterator[Row | BrokenRow]:
    text = _Text(blocks)
    sound = True
    while text.find_value():
        line = text.line
        try:
            yield Row(line, text.take_object())
        except ValueError as error:
            sound = False
            yield BrokenRow(line, f"{error}{text.skip_value()}")
    if text.open_arrays > 0 and sound:
        yield BrokenRow(text.line, "the file ends inside an array, so it may have been cut short")


class _Text:
    """A window on the text, from the value being read onwards."""

    def __init__(self, blocks: Iterator[str]):
        self._blocks = blocks
        self._text, self._at = "", 0
        self.line, self.open_arrays = 1, 0

    def find_value(self) -> bool:
        while True:
            between = _BETWEEN.match(self._text, self._at)
            assert between
            if between[0] != "\n":
                self.open_arrays += between[0].count("[") - between[0].count("]")
            self._move_to(between.end())
            if self._at < len(self._text):
                return True
            if not self._read_more():
                return False

    def take_object(self) -> dict[str, Any]:
        if self._text.startswith('"{', self._at):
            raise ValueError("the JSON is in quotes, as a spreadsheet saves it; use the original file")
        if self._text[self._at] != "{":
            raise ValueError('not a JSON object, such as {"text": "..."}')
        while True:
            try:
                value, end = _parse(self._text, self._at)
            except RecursionError:
                raise ValueError("the JSON is nested too deeply") from None
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if cut and len(self._text) - self._at > MAX_ROW_CHARACTERS:
                    raise ValueError(f"over the limit of {MAX_ROW_CHARACTERS:,} characters") from None
                if not (cut and self._read_more()):
                    raise ValueError(f"not valid JSON: {error.msg.removesuffix(' at')}") from None
            else:
                self._move_to(end)
                return cast(dict[str, Any], value)

    def skip_value(self) -> str:
        """Finds the end of a broken value by its layout. Says what else that cost."""
        indented = _INDENTED.match(self._text, self._at)
        shares_line = _NEXT_OBJECT[self.open_arrays > 0].search(self._text, self._at, self._line_end())
        self._skip_line()
        while indented and self._text.startswith(indented[1], self._at):
            self._skip_line()
        if indented and (closing := _CLOSING.match(self._text, self._at)):
            self._move_to(closing.end())
        return "; the rest of this line was left out too" if shares_line else ""

    def _is_near_end(self, place: int) -> bool:
        return len(self._text) - place < _LONGEST_TOKEN and "\n" not in self._text[place:]

    def _line_end(self) -> int:
        return self._text.find("\n", self._at) + 1 or len(self._text)

    def _skip_line(self) -> None:
        while True:
            self._move_to(self._line_end())
            ended = self._text.endswith("\n", 0, self._at)
            if self._at < len(self._text) or not self._read_more() or ended:
                return

    def _move_to(self, place: int) -> None:
        self.line += self._text.count("\n", self._at, place)
        self._at = place

    def _read_more(self) -> bool:
        parts = [self._text[self._at :]]
        # A value is parsed anew after each read, so a large one must double for that to stay linear.
        wanted = len(parts[0]) if len(parts[0]) > _SMALL_CHARACTERS else 0
        for block in self._blocks:
            parts.append(block)
            if (wanted := wanted - len(block)) <= 0:
                break
        self._text, self._at = "".join(parts), 0
        return len(parts) > 1
