"""Each concern in people's own words, and what goes with it."""

import polars as pl

from vaxlabel.analysis import shares
from vaxlabel.analysis.columns import CONCERN_FLAG
from vaxlabel.analysis.rising import RECENT
from vaxlabel.analysis.study import ALL_POSTS, Study
from vaxlabel.analysis.voices import SAMPLED_WORDINGS, Group, voices
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Cell, Columns, Fold, Quotes, Row, Section, Table, grid, table
from vaxlabel_shared.labels import NO_LISTED_REASON

_UNEXPLAINED = CONCERN_FLAG + NO_LISTED_REASON
_MOST_RISES_QUOTED = 4
_MOST_PAIRS = 6
_FULL_SHADE_INTENSITY = 0.75


def in_their_words(study: Study) -> Section:
    section = Section("In their own words")
    if not study.voiced:
        return section
    groups = _groups(study)
    found = voices(study.posts, [group for _, _, group in groups], study.options.show_handles)
    quotes = [
        Quotes(
            title, f"{w.counted(voice.posts, 'post')}{about and ': '}{about}", voice.phrases, voice.examples
        )
        for (title, about, _), voice in zip(groups, found, strict=True)
        if voice.posts
    ]
    hidden = "" if study.options.show_handles else " Handles and links are hidden."
    section.blocks.append(
        "Phrases are those that most set a group apart from other posts, counted in up to "
        f"{SAMPLED_WORDINGS:,} of its posts. Near-duplicates count once. The model chose the posts, and it "
        f"makes mistakes.{hidden}"
    )
    section.blocks.append(quotes)
    return section


def _groups(study: Study) -> list[tuple[str, str, Group]]:
    """What is rising first, then where a new rumour would show, then each concern."""
    groups = []
    rises = [row for row in study.rises[0].to_dicts() if row["label"] in study.voiced]
    for rise in rises[:_MOST_RISES_QUOTED]:
        during = Group(rise["label"], pl.col("day").is_between(rise["from"], rise["to"]))
        groups.append((f"The rise in “{w.label(rise['label'])}”", w.days(rise["from"], rise["to"]), during))
    if _UNEXPLAINED in study.voiced and study.span and (since := study.span[1] - RECENT) > study.span[0]:
        about = f"{w.days(since, study.span[1])}. A new rumour shows here first"
        groups.append(
            ("No listed reason, in the last 7 days", about, Group(_UNEXPLAINED, pl.col("day") >= since))
        )
    for flag in sorted(study.voiced, key=lambda flag: flag != _UNEXPLAINED):
        name = w.label(flag)
        groups.append(
            (name[:1].upper() + name[1:], w.MEANINGS.get(flag.removeprefix(CONCERN_FLAG), ""), Group(flag))
        )
    return groups


def company(study: Study) -> Section:
    section = Section("What goes with each concern")
    if not study.voiced:
        return section
    pairs = shares.together(study.originals).filter(pl.col("concern") != _UNEXPLAINED)
    listed = [flag for flag in study.voiced if flag != _UNEXPLAINED]
    order = pl.DataFrame({"concern": listed}, {"concern": pl.String})
    pairs = order.join(pairs.filter(pl.col("label").is_in(listed)), "concern", maintain_order="left_right")
    folded: list[Block] = []
    if pairs["posts"].sum():
        commonest = pairs.filter(pl.col("concern") < pl.col("label"), pl.col("posts") > 0)
        columns: Columns = {
            "Pair": lambda row: f"{w.label(row['concern'])} + {w.label(row['label'])}",
            "Posts": lambda row: w.whole(row["posts"]),
            "Times chance": lambda row: w.number(row["times_chance"], 1),
        }
        note = (
            "Above 1, the two come together more often than if they were unrelated among posts with a "
            "concern."
        )
        top = commonest.sort("posts", descending=True, maintain_order=True).head(_MOST_PAIRS)
        section.blocks.append(table("The commonest pairs of concerns", top, columns, note))
        folded.append(
            grid(
                "Concerns that come together",
                pairs,
                ("concern", "Posts with", w.label),
                ("label", listed),
                lambda row: Cell(
                    w.NOTHING if row["share"] is None else f"{row['share']:.0%}", shade=row["share"]
                ),
                "Of the posts with the row's concern, the share that also have the column's.",
            )
        )
    else:
        section.blocks.append("No post has two concerns.")
    if study.has_emotions:
        for (perspective,), means in study.emotions_by_concern.group_by("perspective", maintain_order=True):
            (section.blocks if perspective == "reader" else folded).append(_emotions(perspective, means))
    if folded:
        section.blocks.append(Fold("More of what goes with each concern", folded))
    return section


def _emotions(perspective: str, means: pl.DataFrame) -> Table:
    usual = pl.col("mean").filter(pl.col("group") == ALL_POSTS).first().over("emotion")

    def cell(row: Row) -> Cell:
        return Cell(w.number(row["mean"]), shade=row["difference_from_all"] / _FULL_SHADE_INTENSITY)

    return grid(
        f"The {perspective}'s emotions in each concern",
        means.with_columns(difference_from_all=pl.col("mean") - usual),
        ("group", "Concern", w.label),
        ("emotion", means["emotion"].unique(maintain_order=True)),
        cell,
        "Mean intensity, from 0 to 3. Orange is above all posts, and blue is below.",
    )
