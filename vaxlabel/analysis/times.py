"""The day that a post belongs to."""

from contextlib import suppress

import polars as pl

from vaxlabel_shared.dates import ANY_ORDER, AmbiguousDateError, read_time
from vaxlabel_shared.errors import VaxlabelError

_ISO = r"^\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?$"
_DAY_CHARACTERS = len("2021-03-25")


def as_iso(spellings: pl.Series) -> pl.Series:
    """Results hold ISO 8601, unless a spreadsheet has saved them again in its own spelling."""
    odd = spellings.filter(~spellings.str.contains(_ISO)).unique(maintain_order=True).to_list()
    if not odd:
        return spellings
    orders = ANY_ORDER
    try:
        for each in odd:
            with suppress(AmbiguousDateError):  # a later date may settle it
                orders = read_time(each, orders)[1]
        return spellings.replace({each: read_time(each, orders)[0] for each in odd})
    except ValueError as error:
        raise VaxlabelError(f"{spellings.name}: {error}") from None


def instant(iso: pl.Expr) -> pl.Expr:
    """A time without a zone is in UTC."""
    timed = pl.when(iso.str.len_bytes() == _DAY_CHARACTERS).then(iso + "T00:00:00").otherwise(iso)
    zoned = pl.when(timed.str.contains(r"(?:Z|[+-]\d\d:\d\d)$")).then(timed).otherwise(timed + "Z")
    return zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="ms", time_zone="UTC", cache=False)


def day_of(iso: pl.Expr, moment: pl.Expr, time_zone: str) -> pl.Expr:
    """A date without a time is that day in every zone."""
    in_zone = moment.dt.convert_time_zone(time_zone).dt.date()
    return pl.when(iso.str.len_bytes() == _DAY_CHARACTERS).then(moment.dt.date()).otherwise(in_zone)
