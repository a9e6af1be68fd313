"""The same counts for each keyword, language and value of a `meta` column."""

import polars as pl

from vaxlabel.analysis import emotions, shares
from vaxlabel.analysis.columns import HESITANT_FLAG
from vaxlabel.analysis.study import ALL_POSTS, Groups, Study
from vaxlabel.analysis.text import japanese_words
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Cell, Fold, Row, Section, Table, grid, table
from vaxlabel_shared.labels import MAX_INTENSITY

_VOLUME_COLUMNS = ("is_repost", "concern_model", "emotion_model", "characters")


def breakdowns(study: Study) -> Section:
    section = Section("Breakdowns")
    if study.originals.is_empty():
        return section
    for name, groups in study.breakdowns().items():
        if groups:
            section.blocks.extend(_breakdown(study, name, groups))
    section.blocks.extend(_japanese(study))
    return section


def _members(posts: pl.DataFrame, columns: list[str], member: pl.Expr) -> pl.DataFrame:
    return posts.select(columns).filter(posts.select(member).to_series())


def _breakdown(study: Study, name: str, groups: Groups) -> list[Block]:
    flags = [HESITANT_FLAG] * study.has_stance + study.voiced
    volumes, tallies = [], []
    for group, member in groups:
        named = pl.lit(group).alias("group")
        volumes.append(
            shares.volume(_members(study.posts, list(_VOLUME_COLUMNS), member)).select(named, pl.all())
        )
        tallies.append(
            shares.tally(_members(study.originals, ["is_repost", *flags], member)).select(named, pl.all())
        )
    tally = pl.concat(tallies)
    hesitant = tally.filter(label=HESITANT_FLAG).select(
        "group", pl.col("share", "low", "high").name.prefix("hesitant_")
    )
    summary = pl.concat(volumes).join(hesitant.unique("group"), "group", how="left", maintain_order="left")

    def hesitancy(row: Row) -> str:
        return w.interval(row["hesitant_share"], row["hesitant_low"], row["hesitant_high"])

    columns = {
        name.capitalize() if name.isalpha() else name: lambda row: row["group"],
        "Original posts": lambda row: w.whole(row["originals"]),
        **({"Labelled hesitant": hesitancy} if study.has_stance else {}),
        "Mean characters": lambda row: w.whole(row["mean_characters"]),
        "Reposts": lambda row: w.whole(row["reposts"]),
        "No concern model": lambda row: w.whole(row["no_concern_model"]),
        "No emotion model": lambda row: w.whole(row["no_emotion_model"]),
    }
    note = "A post counts under every keyword in its text, in any letter case." if name == "keyword" else ""
    details: list[Block] = []
    if study.voiced:

        def cell(row: Row) -> Cell:
            return Cell(w.percent(row["share"]), shade=2 * (row["share"] or 0))

        details.append(
            grid(f"Concerns by {name}", tally, ("group", name, str), ("label", study.voiced), cell)
        )
    means = study.emotions_by_keyword if name == "keyword" else emotions.means(study.originals, groups)
    details += [_emotions(name, *part) for part in means.group_by("perspective", maintain_order=True)]
    folded: list[Block] = [Fold(f"Concerns and emotions by {name}", details)] if details else []
    return [table(f"Posts by {name}", summary, columns, note), *folded]


def _emotions(name: str, perspective: tuple[str, ...], means: pl.DataFrame) -> Table:
    return grid(
        f"The {perspective[0]}'s emotions by {name}",
        means,
        ("group", name, str),
        ("emotion", means["emotion"].unique(maintain_order=True)),
        lambda row: Cell(
            f"{w.number(row['mean'])} ({w.percent(row['share'])})", shade=row["mean"] / MAX_INTENSITY
        ),
        "Mean intensity, from 0 to 3, and in brackets its share of all the emotions' total.",
    )


def _japanese(study: Study) -> list[Block]:
    length = f"The mean length of {ALL_POSTS} is {study.volume['mean_characters']:.0f} characters."
    texts = _members(study.posts, ["text"], (pl.col("lang") == "ja") & ~pl.col("is_repost"))["text"]
    if texts.is_empty():
        return [length]
    if (words := japanese_words(texts)) is None:
        return [f"{length} Parts of speech in the Japanese posts need vaxlabel's “japanese” extra."]
    columns = {
        "Part of speech": lambda row: f"{row['part_of_speech']} {row['in_english'] or ''}",
        "Share of tokens": lambda row: Cell(w.percent(row["share"]), bar=row["share"]),
    }
    note = f"By UniDic, in {w.counted(words.posts, 'post')}, with {words.mean_tokens:.1f} tokens each on average."
    return [length, table("The commonest parts of speech in Japanese", words.commonest, columns, note)]
