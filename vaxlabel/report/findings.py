"""The few plain sentences at the top of the page. Each rests on a sound test, never on the paper's."""

from collections.abc import Iterator

import polars as pl

from vaxlabel.analysis.columns import CONCERN_FLAG
from vaxlabel.analysis.statistics import ALPHA
from vaxlabel.analysis.study import ALL_POSTS, Study
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Row
from vaxlabel_shared.labels import NO_LISTED_REASON

_FEWEST_POSTS_FOR_EMOTION = 20
_MOST_RISES = 3


def findings(study: Study) -> list[tuple[str, str]]:
    """Each with its subject."""
    if study.originals.is_empty():
        return []
    parts = {
        "Rising": _rises,
        "Concerns": _concerns,
        "Hesitancy": _hesitancy,
        "Emotions": _emotions,
        "Comparison": _comparison,
        "Daily figures": _correlations,
    }
    return [(subject, text) for subject, part in parts.items() if (text := " ".join(part(study)))]


def _rise(row: Row) -> str:
    change = f"{w.percent(row['baseline_share'])} to {w.percent(row['share'])} of posts"
    if row["rests_on_copies"]:
        change += f"; not clear without the {row['copies']:,} of its {row['posts']:,} posts that copy another"
    return f"“{w.label(row['label'])}” ({w.days(row['from'], row['to'])}, from {change})"


def _rises(study: Study) -> Iterator[str]:
    if not study.has_concerns:
        return
    rises, comparisons = study.rises
    if not comparisons:
        yield f"Nothing can be said of trends without dated posts from at least two {study.period}s."
        return
    recent, earlier = (
        [_rise(row) for row in rises.to_dicts() if row["recent"] is each] for each in (True, False)
    )
    if recent:
        yield f"Rising now, by more than chance explains: {w.listed(recent, _MOST_RISES)}."
    else:
        yield f"No concern {'is rising now' if earlier else 'rose'} by more than chance explains."
    if earlier:
        yield f"Rose earlier: {w.listed(earlier, _MOST_RISES)}."


def _concerns(study: Study) -> Iterator[str]:
    if not study.has_concerns:
        yield "No concern model covered these posts, so nothing is known of their stance or concerns."
        return
    if not study.voiced:
        yield "No post voices a concern."
        return
    is_listed = pl.col("label").str.starts_with(CONCERN_FLAG) & (pl.col("posts") > 0)
    is_listed &= pl.col("label") != CONCERN_FLAG + NO_LISTED_REASON
    top = study.concerns.filter(is_listed).head(3).to_dicts()
    if not top:
        yield "No hesitant post gives one of the listed reasons."
        return
    shares = [f"“{w.label(row['label'])}” ({w.percent(row['share'])})" for row in top]
    covered = " that the model covered" * bool(study.volume["no_concern_model"])
    verb = "are" if top[1:] else "is"
    yield f"The commonest, as a share of the original posts{covered}, {verb} {w.listed(shares)}."
    if study.has_timeline:
        timeline = study.over_time.filter(pl.col("out_of") > 0)
        latest = timeline.filter(pl.col("period") == pl.max("period"), is_listed).top_k(
            1, by=["posts", "label"]
        )
        for row in latest.to_dicts():
            when = f"{'In the week from' if study.period == 'week' else 'On'} {w.day(row['period'])}"
            yield (
                f"{when}, the commonest was “{w.label(row['label'])}”, in {row['posts']:,} of "
                f"{w.counted(row['out_of'], 'post')}."
            )


def _hesitancy(study: Study) -> Iterator[str]:
    if not study.can_correct:
        return
    rows = study.hesitancy.to_dicts()
    for row in rows:
        model = f"With {row['model']}, " if rows[1:] else ""
        posts = w.counted(row["out_of"], "original post")
        if not row["posts"]:
            yield f"{model}{'none' if model else 'None'} of {posts} was labelled hesitant."
            continue
        yield f"{model}{w.percent(row['share'])} of {posts} were labelled hesitant."
        yield _correction(row)


def _correction(row: Row) -> str:
    if row["corrected"] is None:
        return "This model's error rates are not known, so the share is uncorrected."
    if row["errors_fit"]:
        at_zero = " That means too few to tell from false alarms, not none." if row["corrected"] == 0 else ""
        return (
            f"Corrected for the model's measured errors, the share is about {row['corrected']:.0%} "
            f"(95% interval {row['corrected_low']:.0%} to {row['corrected_high']:.0%}).{at_zero}"
        )
    if row["corrected"]:
        return (
            f"The true share is probably at least {row['corrected_low']:.0%}. Correcting for the model's "
            "measured errors gives 100%, but they do not fit these posts: it missed more in testing."
        )
    return (
        f"The true share is probably at most {w.percent(row['corrected_high'])}, and may be far lower, since "
        "some such labels are false alarms. Correcting for the model's measured errors gives 0%, but they do "
        "not fit these posts: false alarms alone were commoner than this in testing."
    )


def _emotions(study: Study) -> Iterator[str]:
    if not study.has_emotions:
        return
    reader = pl.col("perspective") == "reader"
    overall = study.emotions_by_keyword.filter(reader, group=ALL_POSTS).top_k(1, by="mean")
    for row in overall.to_dicts():
        yield (
            f"To a reader, the strongest emotion is {row['emotion']} (on average {row['mean']:.2f} out of 3)."
        )
    by_concern = study.emotions_by_concern.filter(reader, pl.col("posts") >= _FEWEST_POSTS_FOR_EMOTION)
    for flag in study.voiced[:1]:
        for row in by_concern.filter(group=flag).top_k(1, by="mean").to_dicts():
            yield f"In “{w.label(flag)}” posts it is {row['emotion']} ({row['mean']:.2f})."


def _comparison(study: Study) -> Iterator[str]:
    if not study.options.compare:
        return
    a, b = (f"“{keyword}”" for keyword in study.options.compare)
    emotions, concerns = study.emotions_compared.drop_nulls("adjusted_p"), study.concerns_compared
    different = pl.col("adjusted_p") < ALPHA
    if not (len(emotions) or len(concerns)):
        yield f"{a} and {b} cannot be compared: each needs labelled posts that lack the other."
    elif not (len(emotions.filter(different)) or len(concerns.filter(different))):
        yield f"Posts with {a} and with {b} differ by no more than chance explains."
    for row in emotions.filter(different).top_k(1, by=["d", "perspective", "emotion"]).to_dicts():
        only_a, only_b = (row[each] - row["posts_with_both"] for each in ("posts_a", "posts_b"))
        yield (
            f"The {only_a:,} posts with only {a} and the {only_b:,} with only {b} differ in "
            f"{len(emotions.filter(different))} of {len(emotions)} emotion scores, most in "
            f"{row['perspective']} {row['emotion']} (on average {row['mean_only_a']:.2f} against "
            f"{row['mean_only_b']:.2f})."
        )
    if shares := [
        f"“{w.label(row['label'])}” ({w.percent(row['share'])} against {w.percent(row['share_b'])})"
        for row in concerns.filter(different).sort("p").to_dicts()
    ]:
        yield f"Posts with only {a} and with only {b} differ in {w.listed(shares, 3)}."


def _correlations(study: Study) -> Iterator[str]:
    if not study.figures:
        return
    found, country = study.correlations, study.figures.country
    if found.is_empty() or not found["partial_p"].count():
        yield (
            f"The posts and the figures for {country} have too few days in common, or vary too little, to "
            "test."
        )
        return
    sound = found.filter(pl.col("partial_adjusted_p") < ALPHA).sort("partial_p")
    allowing = "once volume, trend, autocorrelation and the number of tests are allowed for"
    if sound.is_empty():
        yield f"No emotion or concern was found to move with the daily figures for {country}, {allowing}."
        if apparent := (found["sum_p"] < ALPHA).sum():
            yield (
                f"Without that care, {apparent} of {found['sum_p'].count()} correlations would look "
                "significant."
            )
    else:
        pairs = [
            f"{w.label(row['signal'])} is {'higher' if row['partial_r'] > 0 else 'lower'} on days with more "
            f"{row['measure']} (r = {w.number(row['partial_r'])}, adjusted "
            f"{w.p_phrase(row['partial_adjusted_p'])})"
            for row in sound.to_dicts()
        ]
        yield f"For {country}, {allowing}: {w.listed(pairs, 3)}. This does not show cause."
