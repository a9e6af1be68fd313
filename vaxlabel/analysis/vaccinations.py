"""One country's daily figures from any of Our World in Data's three layouts."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from vaxlabel.analysis.times import as_iso
from vaxlabel_shared.errors import VaxlabelError

# The running totals are in every layout. The daily columns are not, and some of them are smoothed.
_PAPERS_MEASURES = {
    "total_vaccinations": "vaccinations",
    "people_vaccinated": "newly vaccinated people",
    "people_fully_vaccinated": "newly fully vaccinated people",
}
_RUNNING_TOTALS = ("total_", "people_")
_PLACE_COLUMNS = ("location", "country", "entity", "iso_code", "code")


@dataclass(frozen=True)
class Figures:
    country: str
    days: pl.DataFrame
    """A row for each `day` and `measure` that has a `value`."""
    measures: list[str]


def read_figures(path: Path, country: str | None, extra_columns: Sequence[str]) -> Figures:
    try:
        return _read(path, country, [column.strip().lower() for column in extra_columns])
    except (VaxlabelError, pl.exceptions.PolarsError, csv.Error) as error:
        raise VaxlabelError(f"{path}: {str(error).splitlines()[0]}") from None


def _read(path: Path, country: str | None, extra_columns: list[str]) -> Figures:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        separator = max(",;\t", key=file.readline().count)
    table = pl.scan_csv(path, separator=separator, infer_schema=False, encoding="utf8-lossy")
    table = table.rename(lambda column: column.strip().lower())
    columns = table.collect_schema().names()
    for column in ("date", *extra_columns):
        if column not in columns:
            raise VaxlabelError(f"has no column {column!r}{_suggestion(column, columns)}")
    measures = {column: name for column, name in _PAPERS_MEASURES.items() if column in columns}
    for column in extra_columns:
        measures.setdefault(column, f"daily change in {column}" if _is_total(column) else column)
    if not measures:
        raise VaxlabelError(f"has none of {', '.join(_PAPERS_MEASURES)}; name a column with --column")
    places = [column for column in _PLACE_COLUMNS if column in columns]
    rows = table.select(pl.col(*dict.fromkeys(("date", *places, *measures))).str.strip_chars()).collect()
    rows, country = _of_country(rows.filter(pl.col("date") != ""), places, country)
    rows = rows.with_columns(day=as_iso(rows["date"]).str.head(10).str.to_date()).sort("day")
    if len(repeated := rows.filter(pl.col("day").is_duplicated())):
        raise VaxlabelError(f"has several rows for {repeated['day'][0]}; it needs one for each day")
    days = pl.concat(
        rows.select("day", measure=pl.lit(name), value=_daily(_numbers(rows[column], separator)))
        for column, name in measures.items()
    )
    return Figures(country, days.drop_nulls(), list(measures.values()))


def _suggestion(given: str, known: Sequence[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    close = [each for each in by_lower if given.lower() in each] or get_close_matches(given.lower(), by_lower)
    return f"; it has {', '.join(by_lower[each] for each in (close or list(by_lower))[:6])}…"


def _of_country(rows: pl.DataFrame, places: list[str], country: str | None) -> tuple[pl.DataFrame, str]:
    if not places:
        return rows, country or "the file"
    names = rows[places[0]].drop_nulls().unique(maintain_order=True).to_list()
    if country is None:
        if len(names) != 1:
            raise VaxlabelError(f"has {len(names)} countries; name one with --country")
        return rows, names[0]
    rows = rows.filter(pl.any_horizontal(pl.col(places).str.to_lowercase() == country.strip().lower()))
    if rows.is_empty():
        raise VaxlabelError(f"has no country {country!r}{_suggestion(country, names)}")
    return rows, rows[places[0]][0]


def _numbers(cells: pl.Series, separator: str) -> pl.Series:
    cells = cells.replace(["", "NA", "NaN", "nan"], None)
    # Spreadsheets that separate with semicolons write decimal commas; the others may group digits with them.
    grouped = cells.str.contains(r"^-?\d{1,3}(,\d{3})+(\.\d+)?$") & (separator != ";")
    plain = cells.str.replace_all(",", "").zip_with(grouped.fill_null(False), cells)
    numbers = (plain.str.replace(",", ".") if separator == ";" else plain).cast(pl.Float64, strict=False)
    if len(bad := cells.filter(cells.is_not_null() & ~numbers.is_finite().fill_null(False))):
        raise VaxlabelError(f"the column {cells.name!r} holds {bad[0][:40]!r}, which is not a number")
    return numbers


def _is_total(column: str) -> bool:
    return column.startswith(_RUNNING_TOTALS)


def _daily(numbers: pl.Series) -> pl.Expr:
    """A total gives a day's figure only if the day before has one too. A fall is a revision, not a figure."""
    if not _is_total(numbers.name):
        return pl.lit(numbers)
    change = pl.lit(numbers.diff())
    return pl.when((pl.col("day").diff().dt.total_days() == 1) & (change >= 0)).then(change)
