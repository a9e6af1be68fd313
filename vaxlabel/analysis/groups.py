"""Ways to split the posts: by keyword or concern, where a post may be in several groups, or by a column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

MOST_GROUPS = 200

_NO_VALUE = "(no value)"
_NAME_CHARACTERS = 120


@dataclass(frozen=True)
class Groups:
    names: list[str]
    keys: list[pl.Expr]
    """Each gives a post one of the names, or null."""

    def split(self, posts: pl.DataFrame, *columns: str) -> Iterator[pl.DataFrame]:
        """These columns and `group`, for each key."""
        for key in self.keys:
            group = posts.select(group=key).to_series()
            named = posts.select(columns).with_columns(group)
            yield named.drop_nulls("group") if group.has_nulls() else named

    def in_order(self, parts: list[pl.DataFrame], *, keep_empty: bool = False) -> pl.DataFrame:
        names = pl.DataFrame({"group": self.names}, {"group": pl.String})
        return names.join(
            pl.concat(parts), "group", "left" if keep_empty else "inner", maintain_order="left_right"
        )


def by_flags(flags: Mapping[str, pl.Expr]) -> Groups:
    return Groups(list(flags), [pl.when(flag).then(pl.lit(name)) for name, flag in flags.items()])


def by_column(posts: pl.DataFrame, column: pl.Expr, most: int = MOST_GROUPS) -> Groups:
    """The commonest values, and one group for all the others."""
    value = column.cast(pl.String).str.head(_NAME_CHARACTERS).fill_null(_NO_VALUE)
    counts = posts.group_by(value=value).len()
    names = counts.sort("len", "value", descending=[True, False])["value"].head(most + 1).to_list()
    if len(counts) <= most + 1:
        return Groups(names, [value])
    others = f"({len(counts) - most:,} others)"
    key = pl.when(value.is_in(names[:most])).then(value).otherwise(pl.lit(others))
    return Groups([*names[:most], others], [key])
