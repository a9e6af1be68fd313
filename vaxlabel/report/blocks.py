"""The parts that a section is made of. They hold plain text, which the templates escape."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import polars as pl

from vaxlabel.analysis.statistics import ALPHA
from vaxlabel.report import wording
from vaxlabel_shared.formats.spreadsheet import escape_cell

Row = dict[str, Any]

SHOWN_ROWS = 60

_CSV_DIGITS = 6


@dataclass(frozen=True)
class Cell:
    text: str
    bar: float | None = None
    """From 0 to 1."""
    shade: float | None = None
    """From -1, blue, to 1, orange."""
    strong: bool = False
    words: bool = False
    """Wraps and aligns as prose does, not as a number."""


Columns = dict[str, Callable[[Row], str | Cell]]


def p_cell(p: float | None) -> Cell:
    return Cell(wording.p_value(p), strong=p is not None and p < ALPHA)


def file_name(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:80]


def csv_link(data: pl.DataFrame) -> str:
    """A link that needs no script. The byte order mark is for Excel, which garbles Japanese without it."""
    texts = pl.selectors.string()
    cells = data.cast({pl.Categorical: pl.String}).with_columns(
        texts.map_elements(escape_cell, pl.String), pl.selectors.float().round_sig_figs(_CSV_DIGITS)
    )
    text = cells.rename(escape_cell).write_csv(include_bom=True)
    return "data:text/csv;charset=utf-8," + quote(text, safe=",:")


@dataclass(frozen=True)
class Table:
    title: str
    data: pl.DataFrame
    """All of it, for the CSV file."""
    headers: list[str]
    rows: list[list[Cell]]
    note: str = ""
    omitted_rows: int = 0


@dataclass(frozen=True)
class Chart:
    title: str
    spec: dict[str, Any]
    note: str = ""
    data: pl.DataFrame | None = None
    """For a CSV file, where no table beside the chart has its numbers."""


@dataclass(frozen=True)
class Quotes:
    title: str
    subtitle: str
    phrases: pl.DataFrame
    examples: pl.DataFrame


@dataclass(frozen=True)
class Fold:
    """Closed until it is clicked."""

    title: str
    blocks: Sequence["Block"]


Block = str | Table | Chart | Fold | list[Quotes]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def _cell(value: str | Cell) -> Cell:
    return Cell(value) if isinstance(value, str) else value


def table(title: str, data: pl.DataFrame, columns: Columns, note: str = "") -> Table:
    """A column of the page for each function of a row."""
    rows = [[_cell(show(row)) for show in columns.values()] for row in data.head(SHOWN_ROWS).to_dicts()]
    return Table(title, data, list(columns), rows, note, len(data) - len(rows))


def grid(
    title: str,
    data: pl.DataFrame,
    down: tuple[str, str, Callable[[Any], str]],
    across: tuple[str, Iterable[str]],
    show: Callable[[Row], str | Cell],
    note: str = "",
) -> Table:
    """A cell for each row of the data. `down` is a column, its header and its wording; `across`, a column
    and its values."""
    (row_key, header, name), (column_key, values) = down, across
    columns, keys = list(values), data[row_key].unique(maintain_order=True)
    shown = data.filter(pl.col(row_key).is_in(keys.head(SHOWN_ROWS).implode()))
    cells = {(row[row_key], row[column_key]): _cell(show(row)) for row in shown.to_dicts()}
    rows = [
        [Cell(name(key)), *(cells.get((key, column), Cell(wording.NOTHING)) for column in columns)]
        for key in keys.head(SHOWN_ROWS)
    ]
    return Table(title, data, [header, *map(wording.label, columns)], rows, note, len(keys) - len(rows))
