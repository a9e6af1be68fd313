"""Rows of an Excel workbook, with each cell as the text that a CSV file would hold.

This walks the XML itself: openpyxl keeps all of a workbook's text in memory, and calamine a whole sheet.
"""

import logging
import marshal
import posixpath
import re
import tempfile
from collections.abc import Collection, Iterator
from datetime import date
from functools import cache, lru_cache
from itertools import chain, islice
from operator import itemgetter
from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from zipfile import BadZipFile, ZipFile

from openpyxl.styles.numbers import is_date_format
from openpyxl.utils import column_index_from_string

from vaxlabel_shared.formats.headers import Header, NoHeaderError, find_header
from vaxlabel_shared.formats.row import MAX_ROW_CHARACTERS, BrokenRow, Row, UnreadableError
from vaxlabel_shared.formats.spreadsheet import continued_column

# ECMA-376, 18.8.30, with the East Asian formats.
_BUILT_IN_DATES = {str(each) for each in (*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59))}
_EXACT_DIGITS = 15
_BLOCK_BYTES = 4096  # larger ones keep the garbage collector busy
_PAGE_STRINGS = 32
_CACHED_PAGES = 512
_ESCAPES = re.compile("(?:_x[0-9A-Fa-f]{4}_)+")

_log = logging.getLogger(__name__)


def xlsx_rows(file: IO[bytes], key_columns: Collection[str]) -> Iterator[Row | BrokenRow]:
    """From every sheet that has a header."""
    try:
        with ZipFile(file) as archive, tempfile.TemporaryFile() as spool:
            book = _Workbook(archive, spool)
            headless: dict[str, NoHeaderError] = {}
            has_table = False
            for sheet, part in book.sheets.items():
                rows = book.rows(part)
                try:
                    top = find_header(rows, itemgetter(1), key_columns)
                except NoHeaderError as error:
                    headless[sheet] = error
                    continue
                if top:
                    has_table = True
                    yield from _table(Header(top[0][1], key_columns, sheet), chain(top[1:], rows))
    except (BadZipFile, ParseError, LookupError, ValueError, NotImplementedError) as error:
        raise UnreadableError(f"not a whole xlsx workbook ({error}); unpack other zip files first") from None
    if not has_table:
        raise next(iter(headless.values()), NoHeaderError(key_columns, []))
    if headless:
        _log.warning("Sheets passed over, since they have no text column: %s", ", ".join(headless))


def _table(header: Header, rows: Iterator[tuple[int, list[str]]]) -> Iterator[Row | BrokenRow]:
    split_columns = [name for name in header.names if continued_column(name, 2) in header.names]
    width = len(header.names)
    for number, cells in rows:
        # A workbook has no quotes to go wrong, so cells beside the table are only notes.
        if row := header.row(number, cells[:width]):
            if beside := cells[width:]:
                row.cells |= {f"column_{place}": cell for place, cell in enumerate(beside, width + 1) if cell}
            for name in split_columns:
                parts = (continued_column(name, part) for part in range(2, width + 1))
                row.cells[name] += "".join(row.cells.pop(part, "") for part in parts)
            yield row


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("[_x]", "", escapes[0])).decode("utf-16-be", errors="surrogatepass")


@cache
def _day(ordinal: int) -> str:
    return str(date.fromordinal(ordinal))


@cache
def _minute(of_day: int) -> str:
    return f"{of_day // 60:02}:{of_day % 60:02}"


class _SharedStrings:
    """The list of texts that cells refer to. It waits on disk, in pages."""

    def __init__(self, strings: Iterator[str], spool: IO[bytes]):
        self._spool, self._ends = spool, [0]
        while page := list(islice(strings, _PAGE_STRINGS)):
            self._ends.append(self._ends[-1] + spool.write(marshal.dumps(page)))
        self.page = lru_cache(_CACHED_PAGES)(self._read_page)

    def _read_page(self, number: int) -> list[str]:
        self._spool.seek(self._ends[number])
        page: list[str] = marshal.loads(self._spool.read(self._ends[number + 1] - self._ends[number]))
        return page


class _Workbook:
    def __init__(self, archive: ZipFile, spool: IO[bytes]):
        self._archive = archive
        links = list(self._children("xl/_rels/workbook.xml.rels"))
        part_of = {link.get("Id"): posixpath.join("/xl", link.attrib["Target"])[1:] for link in links}
        of_type = {posixpath.basename(link.attrib["Type"]): part_of[link.get("Id")] for link in links}
        book = self._whole("xl/workbook.xml")
        namespace = book[0].tag.rpartition("}")[0] + "}"
        self._v, self._f, self._t, self._r = (namespace + tag for tag in "vftr")
        self.sheets = {
            sheet.attrib["name"]: part_of[value]
            for sheet in book.iterfind("{*}sheets/*")
            for name, value in sheet.items()
            if name.endswith("}id")
        }
        from_1904 = any(each.get("date1904") in ("1", "true") for each in book)
        # XlsxWriter, and so pandas, takes "=no way" for a formula, and saves 0 as its value.
        self._no_value = (None, "", "0") if book.find("*[@fullCalcOnLoad]") is not None else (None, "")
        self._epoch = (date(1904, 1, 1) if from_1904 else date(1899, 12, 30)).toordinal()
        self._date_styles = self._styles(self._whole(of_type["styles"])) if "styles" in of_type else {}
        strings = self._children(of_type["sharedStrings"]) if "sharedStrings" in of_type else ()
        self._strings = _SharedStrings(map(self._text, strings), spool)

    def rows(self, part: str) -> Iterator[tuple[int, list[str]]]:
        number = 0
        for block in self._blocks(part, "*/{*}sheetData"):
            for row, cells in [(row, self._cells(row)) for row in block]:
                number = int(row.get("r") or number + 1)
                yield number, cells

    def _cells(self, row: Element) -> list[str]:
        cells: list[str] = []
        for cell in row:
            if place := cell.get("r"):
                if not len(cell):  # only a format, which may stand in every column of the sheet
                    continue
                if gap := column_index_from_string(place.rstrip("0123456789")) - 1 - len(cells):
                    cells += [""] * gap
            kind, value = cell.get("t"), cell.findtext(self._v)
            if kind == "s" and value:
                page, index = divmod(int(value), _PAGE_STRINGS)
                cells.append(self._strings.page(page)[index])
            else:
                cells.append(self._own_value(cell, kind or "n", value))
        return cells

    def _own_value(self, cell: Element, kind: str, value: str | None) -> str:
        if kind == "inlineStr":
            return self._text(cell[-1])
        if (value in self._no_value or kind == "e") and (formula := cell.findtext(self._f)):
            return f"={formula}"
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        return self._number(value, cell.get("s")) if kind == "n" and value else value or ""

    def _number(self, value: str, style: str | None) -> str:
        if style in self._date_styles and 0 <= (days := float(value)) < 100_000:
            day, seconds = divmod(round(days * 86_400), 86_400)
            clock = (
                f" {_minute(seconds // 60)}:{seconds % 60:02}" if seconds or self._date_styles[style] else ""
            )
            return _day(self._epoch + day) + clock if day else clock.strip()
        if value.isdigit() and (len(value) <= _EXACT_DIGITS or value[_EXACT_DIGITS:].strip("0")):
            return value
        return f"{float(value):.{_EXACT_DIGITS}G}"  # as Excel shows it, so a rounded id looks rounded

    def _text(self, string: Element) -> str:
        """Its plain or formatted runs, without the readings that Japanese Excel stores beside them."""
        runs = string.findall(self._r)
        text = "".join(run.findtext(self._t, "") for run in runs) if runs else string.findtext(self._t, "")
        return _ESCAPES.sub(_unescaped, text) if "_x" in text else text

    @staticmethod
    def _styles(styles: Element) -> dict[str | None, bool]:
        """The styles that show a number as a date, and whether each shows the hour."""
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        formats = enumerate(each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/*"))
        return {
            str(style): number == "22" or "h" in codes.get(number, "").lower()
            for style, number in formats
            if (is_date_format(codes[number]) if number in codes else number in _BUILT_IN_DATES)
        }

    def _whole(self, part: str) -> Element:
        if self._archive.getinfo(part).file_size > MAX_ROW_CHARACTERS:
            raise UnreadableError(f"its {part} is over the limit of {MAX_ROW_CHARACTERS:,} bytes")
        root = Element("root")
        root.extend(list(self._children(part)))
        return root

    def _children(self, part: str) -> Iterator[Element]:
        return chain.from_iterable(self._blocks(part, "*"))

    def _blocks(self, part: str, parent_path: str) -> Iterator[list[Element]]:
        """The parent's children, which leave the tree as they are completed. `iterparse` is slower."""
        builder = TreeBuilder()
        top, parser = builder.start("top", {}), XMLParser(target=builder)
        parent, held_bytes = None, 0
        with self._archive.open(part) as stream:
            while block := stream.read(_BLOCK_BYTES):
                parser.feed(block)
                held_bytes += len(block)
                parent = top.find(parent_path) if parent is None else parent
                if parent is not None and len(parent) > 1:
                    yield parent[:-1]
                    del parent[:-1]
                    held_bytes = 0
                if held_bytes > MAX_ROW_CHARACTERS:
                    raise UnreadableError(f"a row is over the limit of {MAX_ROW_CHARACTERS:,} bytes")
        parser.close()
        yield [] if parent is None else list(parent)
