"""Results as an Excel workbook. What passes one of Excel's limits carries on in the next cell or sheet."""

import logging
import tempfile
from collections.abc import Iterable
from typing import IO, Any

import orjson
from xlsxwriter import Workbook

from vaxlabel_shared.formats.spreadsheet import continued_column
from vaxlabel_shared.formats.table import Row, spooled

SHEET_ROWS = 1_048_575  # besides the header
_CELL_BYTES = 2 * 32_767  # in UTF-16

_log = logging.getLogger(__name__)


def _pieces(text: str) -> Iterable[str]:
    while text:
        # Ignoring errors leaves half an emoji to the next piece.
        piece = text[:_CELL_BYTES].encode("utf-16-le")[:_CELL_BYTES].decode("utf-16-le", errors="ignore")
        yield piece
        text = text[len(piece) :]


def _fitted(row: Row) -> Row:
    for column, cell in list(row.items()):
        if isinstance(cell, str) and len(cell) > _CELL_BYTES // 4:
            row[column], *rest = _pieces(cell)
            row |= {continued_column(column, number): piece for number, piece in enumerate(rest, 2)}
    return row


def write_xlsx(rows: Iterable[Row], stream: IO[bytes]) -> None:
    with spooled(map(_fitted, rows)) as (columns, lines), tempfile.TemporaryDirectory() as scratch:
        book = Workbook(stream, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        stays_text = book.add_format({"quote_prefix": True})  # even after someone edits the cell

        def new_sheet() -> Any:
            sheet = book.add_worksheet(f"results {len(book.worksheets()) + 1}")
            sheet.freeze_panes(1, 0)
            for place, column in enumerate(columns):
                sheet.write_string(0, place, column)
            return sheet

        sheet, number = new_sheet(), 0
        for row in map(orjson.loads, lines):
            if number == SHEET_ROWS:
                sheet, number = new_sheet(), 0
            number += 1
            for place, cell in enumerate(map(row.get, columns)):
                if isinstance(cell, str):
                    sheet.write_string(number, place, cell, stays_text)
                elif cell is not None:
                    sheet.write(number, place, cell)
        book.close()
    if (sheets := len(book.worksheets())) > 1:
        _log.warning("An Excel sheet holds %s results, so these fill %s sheets.", f"{SHEET_ROWS:,}", sheets)
    for column in columns:
        if (continued := continued_column(column, 2)) in columns:
            _log.warning("Where `%s` is too long for an Excel cell, it goes on in `%s`.", column, continued)
