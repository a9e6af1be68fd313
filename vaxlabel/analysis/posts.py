"""One frame with a row for each distinct post, from which everything else is computed.

`prepare` reduces each piece of a file to what the analyses need, and `merge` joins the pieces.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from vaxlabel.analysis import text, times
from vaxlabel.analysis.columns import (
    CONCERN_FLAG,
    CONCERN_SCORE,
    EMOTION_SCORES,
    HESITANT_SCORE,
    STANCE_FLAG,
    concern_flags,
    emotion_scores,
    keyword_flag,
    starting,
)
from vaxlabel.analysis.json_lines import JsonLines
from vaxlabel.analysis.options import Options, View
from vaxlabel.analysis.result_files import read_results
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.table import META_PREFIX, RECEIVED_AT
from vaxlabel_shared.labels import HESITANT, STANCES

NO_GATE = " without the gate"

_UNNAMED_MODEL = "an unnamed model"
# A platform's id names one post anywhere. Any other may be a row number, which another file uses again.
_PLATFORM_ID = r"^\d{15,}$|://"
# Spreadsheets keep the ' that guards a formula, change line ends, and may save an emoji as "?".
_FRAGILE = r"^'+|[\x00-\x1f?[^\x00-\x7f\p{L}\p{N}]]+"
_SPELLINGS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false", "": None}


def load(paths: Iterable[Path], options: Options) -> pl.DataFrame:
    pieces = []
    for source, path in enumerate(paths):
        for results in read_results(path, options.meta_columns):
            try:
                pieces.append(prepare(results, options, source))
            except (VaxlabelError, pl.exceptions.InvalidOperationError) as error:
                raise VaxlabelError(f"{path}: {str(error).splitlines()[0]}") from None
    return merge(pieces, options)


def prepare(results: pl.DataFrame, options: Options, source: int = 0) -> pl.DataFrame:
    if results["text"].has_nulls():
        raise VaxlabelError("a result has no text")
    arrival = results[RECEIVED_AT]
    if arrival.dtype == pl.String:
        results = results.with_columns(times.instant(pl.lit(times.as_iso(arrival))).alias(RECEIVED_AT))
    results = results.with_columns(
        times.as_iso(results["created_at"]),
        pl.selectors.starts_with(CONCERN_SCORE, HESITANT_SCORE, *EMOTION_SCORES).cast(pl.Float32),
        plain=text.folded(pl.col("text")),
    ).with_columns(moment=times.instant(pl.col("created_at")))
    scored = [
        column
        for column in starting(results, CONCERN_SCORE, HESITANT_SCORE, *EMOTION_SCORES)
        if results[column].count()
    ]
    has_emotions = pl.any_horizontal(False, *(pl.col(each).is_not_null() for each in emotion_scores(results)))
    day = times.day_of(pl.col("created_at"), pl.col("moment"), options.time_zone)
    day_of_arrival = pl.col(RECEIVED_AT).dt.convert_time_zone(options.time_zone).dt.date()
    return results.select(
        "id",
        "text",
        "repost_of",
        pl.col("lang", "stance").cast(pl.Categorical),
        _model("concern_model", pl.col("concerns").is_not_null()),
        _model("emotion_model", has_emotions),
        *scored,
        *_concern_flags(results, scored),
        *(text.holds(pl.col("plain"), each).alias(keyword_flag(each)) for each in options.all_keywords),
        pl.selectors.starts_with(META_PREFIX).replace(_SPELLINGS),
        source=pl.lit(source, pl.UInt32),
        content=_content(),
        day=pl.coalesce(day, day_of_arrival),
        dated_by_arrival=day.is_null() & day_of_arrival.is_not_null(),
        is_repost=pl.col("repost_of").is_not_null() | pl.col("text").str.contains(text.REPOST_MARK),
        has_concern=pl.col("concerns").list.len() > 0,
        wording=text.without_handles(pl.col("plain")).hash(),
        characters=pl.col("text").str.len_chars(),
    )


def _model(column: str, covered: pl.Expr) -> pl.Expr:
    named = pl.when(covered).then(pl.col(column).fill_null(_UNNAMED_MODEL))
    return named.cast(pl.Categorical).alias(column)


def _concern_flags(results: pl.DataFrame, scored: list[str]) -> Iterable[pl.Expr]:
    """A score shows that the post's model has the label."""
    labels = [column.removeprefix(CONCERN_SCORE) for column in scored if column.startswith(CONCERN_SCORE)]
    for label in labels:
        given = pl.col("concerns").list.contains(label)
        yield pl.when(pl.col(CONCERN_SCORE + label).is_not_null()).then(given).alias(CONCERN_FLAG + label)
    if unscored := set(results["concerns"].explode().drop_nulls().unique()) - set(labels):
        raise VaxlabelError(f"the results give the concern {min(unscored)!r}, but no score for it")


def _content() -> pl.Expr:
    """A post's text and time, without what a spreadsheet may lose, such as the seconds."""
    words = pl.col("text").str.replace_all(_FRAGILE, "")
    return pl.struct(words, pl.col("moment").dt.truncate("1m")).hash()


def _keys(posts: pl.DataFrame) -> pl.Series:
    """The same for the results of one post."""
    trusted = pl.col("id").str.contains(_PLATFORM_ID) & ~pl.col("id").str.ends_with("000")  # or rounded
    key = pl.when(trusted).then(pl.col("id").hash()).otherwise(pl.struct("id", "content").hash())
    keyed = posts.select("source", "content", key=pl.when(pl.col("id").is_not_null()).then(key))
    if not keyed["key"].has_nulls():
        return keyed["key"]
    # Without ids, alike posts in one file are several; its nth is the nth of a file that overlaps it.
    named = keyed.drop_nulls("key").unique(["content", "key"], keep="first", maintain_order=True)
    named = named.select("content", nth=pl.int_range(pl.len()).over("content"), known="key")
    nth = pl.col("key").count() + pl.col("key").is_null().cum_sum().cast(pl.Int64) - 1
    numbered = keyed.with_columns(nth=nth.over("source", "content"))
    found = numbered.join(named, ["content", "nth"], "left", maintain_order="left")
    return found.select(pl.coalesce("key", "known", pl.struct("content", "nth").hash())).to_series()


def merge(pieces: Sequence[pl.DataFrame], options: Options) -> pl.DataFrame:
    """A post counts once, with each model's latest result. `copies` says how many results it had."""
    posts = pl.concat(
        pieces or [prepare(JsonLines(options.meta_columns).parse(b""), options)], how="diagonal"
    )
    ungated = (pl.col("has_concern") & (pl.col("stance") != HESITANT)).any().over("source", "concern_model")
    model = pl.col("concern_model").cast(pl.String)
    posts = posts.drop("content").with_columns(
        key=_keys(posts),
        concern_model=pl.when(ungated).then(model + NO_GATE).otherwise(model).cast(pl.Categorical),
        copies=pl.lit(1, pl.UInt32),
    )
    if posts["key"].n_unique() < len(posts):
        posts = _fold_copies(posts)
    seen = posts["stance"].drop_nulls().unique().cast(pl.String).sort().to_list()
    stances = STANCES if seen and set(seen) <= set(STANCES) else seen and dict.fromkeys((HESITANT, *seen))
    return posts.with_columns((pl.col("stance") == each).alias(STANCE_FLAG + each) for each in stances)


def _fold_copies(posts: pl.DataFrame) -> pl.DataFrame:
    row = pl.col("row")
    rows = (
        posts.select(
            "key",
            row=pl.int_range(pl.len()),
            concern=pl.when(pl.col("concern_model").is_not_null()).then(pl.int_range(pl.len())),
            emotion=pl.when(pl.col("emotion_model").is_not_null()).then(pl.int_range(pl.len())),
        )
        .group_by("key")
        .agg(row.min(), pl.col("concern", "emotion").max(), copies=pl.len())
        .with_columns(pl.col("concern", "emotion").fill_null(row))
        .sort("row")
    )
    of_concern = ["concern_model", "stance", "has_concern", *concern_flags(posts)]
    of_concern += starting(posts, CONCERN_SCORE, HESITANT_SCORE)
    taken_from = dict.fromkeys(of_concern, "concern")
    taken_from |= dict.fromkeys(["emotion_model", *emotion_scores(posts)], "emotion")
    columns = [column.gather(rows[taken_from.get(column.name, "row")]) for column in posts.iter_columns()]
    return pl.DataFrame(columns).with_columns(rows["copies"])


def meta_column(name: str) -> pl.Expr:
    return pl.col(META_PREFIX + name)


def select(posts: pl.DataFrame, view: View) -> pl.DataFrame:
    """The view's posts, without the columns of labels that no model gave to any of them."""
    conditions = [meta_column(name) == value for name, value in view.meta]
    if view.since:
        conditions.append(pl.col("day") >= view.since)
    if view.until:
        conditions.append(pl.col("day") <= view.until)
    if view.language:
        conditions.append(pl.col("lang") == view.language.lower())
    if view.concern:
        flag = CONCERN_FLAG + view.concern
        conditions.append(pl.col(flag) if flag in posts.columns else pl.lit(False))
    if conditions:
        posts = posts.filter(conditions)
    if view.containing:
        posts = posts.filter(text.holds(text.folded(pl.col("text")), view.containing))
    labels = starting(posts, CONCERN_FLAG, STANCE_FLAG, *EMOTION_SCORES)
    return posts.drop(column for column in labels if not posts[column].count())


def check_meta_columns(posts: pl.DataFrame, options: Options) -> None:
    for name in options.meta_columns:
        if len(posts) and not posts[META_PREFIX + name].count():
            raise VaxlabelError(f"no result has {name!r} in its `meta`; check the spelling and letter case")
