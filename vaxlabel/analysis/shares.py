"""Counts and shares of stances and concerns: overall, by group and over time."""

from datetime import date, timedelta

import polars as pl
from scipy import stats

from vaxlabel.analysis.columns import (
    CONCERN_FLAG,
    HESITANT_FLAG,
    STANCE_FLAG,
    concern_flags,
    keyword_flag,
    starting,
)
from vaxlabel.analysis.options import Period
from vaxlabel.analysis.posts import NO_GATE
from vaxlabel.analysis.statistics import holm, newcombe, rogan_gladen, wilson
from vaxlabel_shared.labels import HESITANT, TASKS
from vaxlabel_workers.models.measured import Measured, measured

LENGTH = {"day": timedelta(days=1), "week": timedelta(weeks=1)}

_SHARE = wilson(pl.col("posts"), pl.col("out_of"))


def start_of(period: Period) -> pl.Expr:
    """Weeks start on Monday."""
    return (pl.col("day").dt.truncate("1w") if period == "week" else pl.col("day")).alias("period")


def tally(posts: pl.DataFrame, *by: str) -> pl.DataFrame:
    """A row for each group and label: `posts` that have it, `out_of` those whose model could give it."""
    flags = starting(posts, STANCE_FLAG) + concern_flags(posts)
    counts = [pl.struct(posts=pl.col(flag).sum(), out_of=pl.col(flag).count()).alias(flag) for flag in flags]
    if not flags:
        empty = {"label": pl.String, "posts": pl.Int64, "out_of": pl.Int64}
        return pl.DataFrame(schema={**posts.select(by).schema, **empty}).with_columns(**_SHARE)
    wide = posts.group_by(by).agg(counts).sort(by) if by else posts.select(counts)
    long = wide.unpivot(flags, index=list(by), variable_name="label").unnest("value")
    return long.with_columns(pl.col("posts", "out_of").cast(pl.Int64)).with_columns(**_SHARE)


def volume(posts: pl.DataFrame, *by: str) -> pl.DataFrame:
    original = ~pl.col("is_repost")
    counts = {
        "originals": original.sum(),
        "reposts": pl.col("is_repost").sum(),
        **{f"no_{task}_model": (original & pl.col(f"{task}_model").is_null()).sum() for task in TASKS},
        "mean_characters": pl.when(original).then(pl.col("characters")).mean(),
    }
    return posts.group_by(by).agg(**counts).sort(by) if by else posts.select(**counts)


def volume_over_time(posts: pl.DataFrame, period: Period) -> pl.DataFrame:
    """`days` is how much of the period lies between the first post and the last."""
    first, last = posts.select(first=pl.col("day").min(), last=pl.col("day").max()).row(0)
    dated = posts.with_columns(start_of(period))
    start, length = pl.col("period"), LENGTH[period]
    days = pl.min_horizontal(start + length, last + LENGTH["day"]) - pl.max_horizontal(start, first)
    daily = pl.col("originals") / pl.col("days")
    follows = (start - start.shift() == length) & (daily.shift() > 0)
    return (
        volume(dated, "period")
        .drop_nulls("period")
        .with_columns(days=days.dt.total_days())
        .with_columns(change_in_daily_originals=pl.when(follows).then(daily / daily.shift() - 1))
    )


def over_time(originals: pl.DataFrame, period: Period, model_changes: list[date]) -> pl.DataFrame:
    """Shares by period, and their change from the period before, unless the model changed on the way."""
    shares = tally(originals.with_columns(start_of(period)), "period").drop_nulls("period")
    start, length = pl.col("period"), LENGTH[period]
    before = shares.select("label", "share", "low", "high", period=start + length)
    crossed = ((start - length < day) & (day < start + length) for day in model_changes)
    same_model = ~pl.any_horizontal(False, *crossed)
    changes = {name: pl.when(same_model).then(change) for name, change in newcombe("_before").items()}
    joined = shares.join(before, ["period", "label"], how="left", suffix="_before", maintain_order="left")
    return joined.select(*shares.columns, **changes)


def model_changes(posts: pl.DataFrame, task: str) -> pl.DataFrame:
    """The days on which a language got a model that it did not have on its previous day with posts."""
    used = posts.select("lang", "day", model=pl.col(f"{task}_model")).unique().drop_nulls()
    used = used.with_columns(place=pl.col("day").rank("dense").over("lang"))
    carried_on = used.select("lang", "model", place=pl.col("place") + 1)
    new = used.filter(pl.col("place") > 1).join(carried_on, ["lang", "model", "place"], how="anti")
    return new.select("day", pl.col("model").cast(pl.String)).unique().sort("day", "model")


def figures_of(model: str) -> Measured | None:
    """Turning the gate off leaves the stance, and so its error rates, as they are."""
    return measured(model.removesuffix(NO_GATE))


def gate_errors(model: str) -> tuple[tuple[int, int], tuple[int, int]] | None:
    """The hesitant test posts caught, and the others taken for hesitant, each out of how many."""
    figures = figures_of(model)
    if not figures or not figures.gate:
        return None
    hesitant = figures.gate[HESITANT]
    others = [count for stance, count in figures.gate.items() if stance != HESITANT]
    false_alarms = sum(each.passed for each in others), sum(each.posts for each in others)
    return (hesitant.passed, hesitant.posts), false_alarms


def hesitancy(originals: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The hesitant share for each model and group, corrected where the model's errors were measured."""
    flag = pl.col(HESITANT_FLAG)
    shares = (
        originals.group_by(*by, model="concern_model")
        .agg(posts=flag.sum(), out_of=flag.count())
        .filter(pl.col("out_of") > 0)
        .with_columns(pl.col("model").cast(pl.String), **_SHARE)
    )
    unknown = dict.fromkeys(("corrected", "corrected_low", "corrected_high"), pl.lit(None, pl.Float64))
    unknown["errors_fit"] = pl.lit(None, pl.Boolean)
    parts = [shares.clear().with_columns(**unknown)]
    for (model,), part in shares.group_by("model"):
        errors = gate_errors(model)
        corrected = rogan_gladen(pl.col("posts"), pl.col("out_of"), *errors) if errors else unknown
        parts.append(part.with_columns(**corrected))
    return pl.concat(parts).sort(*by, "model")


def concerns_overall(posts: pl.DataFrame) -> pl.DataFrame:
    """Each concern's share of original posts, commonest first, and the reposts that carry it."""
    flags = posts.select("is_repost", "has_concern", *starting(posts, STANCE_FLAG, CONCERN_FLAG))
    originals = flags.filter(~pl.col("is_repost"))
    among = tally(originals.filter("has_concern"))["share"]
    reach = tally(flags.filter("is_repost"))["posts"]
    overall = tally(originals).with_columns(share_of_posts_with_a_concern=among, reposts=reach)
    return overall.filter(pl.col("out_of") > 0).sort("posts", descending=True, maintain_order=True)


def compare(originals: pl.DataFrame, keywords: tuple[str, str]) -> pl.DataFrame:
    """Fisher's exact test of each share, between the posts with only one keyword and only the other."""
    a, b = (pl.col(keyword_flag(keyword)) for keyword in keywords)
    one, other = (tally(originals.filter(only)).drop("low", "high") for only in (a & ~b, b & ~a))
    pairs = one.join(other, "label", suffix="_b", maintain_order="left").filter(
        pl.col("label").str.starts_with(CONCERN_FLAG) | (pl.col("label") == HESITANT_FLAG),
        pl.min_horizontal("out_of", "out_of_b") > 0,
        pl.col("posts") + pl.col("posts_b") > 0,
    )
    p = [
        stats.fisher_exact([[count, total - count], [count_b, total_b - count_b]]).pvalue
        for count, total, count_b, total_b in pairs.select("posts", "out_of", "posts_b", "out_of_b").rows()
    ]
    return pairs.with_columns(p=pl.Series(p, dtype=pl.Float64)).with_columns(adjusted_p=holm(pl.col("p")))


def together(originals: pl.DataFrame) -> pl.DataFrame:
    """For each ordered pair: the share of the first's posts that have the other, and its ratio to chance."""
    flags = [flag for flag in concern_flags(originals) if originals[flag].any()]
    concerned = originals.select("has_concern", *flags).filter("has_concern")
    everywhere = tally(concerned).select("label", chance="share")
    pairs = pl.concat(
        tally(concerned.filter(pl.col(flag))).select(pl.lit(flag).alias("concern"), pl.all())
        for flag in flags
    )
    return (
        pairs.join(everywhere, "label", maintain_order="left")
        .filter(pl.col("concern") != pl.col("label"), pl.col("label").str.starts_with(CONCERN_FLAG))
        .select(
            "concern", "label", "posts", "out_of", "share", times_chance=pl.col("share") / pl.col("chance")
        )
    )
