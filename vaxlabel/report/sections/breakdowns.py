"""The same counts for each keyword, language and value of a `meta` column."""

import polars as pl

from vaxlabel.analysis import emotions, shares
from vaxlabel.analysis.columns import HESITANT_FLAG
from vaxlabel.analysis.groups import Groups, by_column
from vaxlabel.analysis.posts import meta_column
from vaxlabel.analysis.study import Study
from vaxlabel.analysis.text import japanese_words
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Block, Cell, Columns, Fold, Row, Section, Table, grid, table
from vaxlabel.report.sections.trends import NOT_COVERED
from vaxlabel_shared.labels import MAX_INTENSITY

_MOST_LANGUAGES = 8
_VOLUME_COLUMNS = ("is_repost", "concern_model", "emotion_model", "characters")


def breakdowns(study: Study) -> Section:
    section = Section("Breakdowns")
    if study.originals.is_empty():
        return section
    section.blocks.extend(_breakdown(study, "keyword", study.keywords))
    language = pl.col("lang").cast(pl.String).replace(w.LANGUAGES)
    section.blocks.extend(_breakdown(study, "language", by_column(study.posts, language, _MOST_LANGUAGES)))
    for name in study.options.meta_columns:
        section.blocks.extend(_breakdown(study, f"“{name}”", by_column(study.posts, meta_column(name))))
    section.blocks.extend(_japanese(study))
    return section


def _breakdown(study: Study, name: str, groups: Groups) -> list[Block]:
    flags = [HESITANT_FLAG] * study.has_stance + study.voiced
    volumes = [shares.volume(part, "group") for part in groups.split(study.posts, *_VOLUME_COLUMNS)]
    volume = groups.in_order(volumes, keep_empty=True).with_columns(pl.selectors.integer().fill_null(0))
    tally = groups.in_order(
        [shares.tally(part, "group") for part in groups.split(study.originals, "is_repost", *flags)]
    )
    hesitant = tally.filter(label=HESITANT_FLAG).select(
        "group", pl.col("share", "low", "high").name.prefix("hesitant_")
    )
    summary = volume.join(hesitant, "group", how="left", maintain_order="left")

    def hesitancy(row: Row) -> str:
        return w.interval(row["hesitant_share"], row["hesitant_low"], row["hesitant_high"])

    columns: Columns = {
        name.capitalize() if name.isalpha() else name: lambda row: row["group"],
        "Original posts": lambda row: w.whole(row["originals"]),
        **({"Labelled hesitant": hesitancy} if study.has_stance else {}),
        "Mean characters": lambda row: w.whole(row["mean_characters"]),
        "Reposts": lambda row: w.whole(row["reposts"]),
        **NOT_COVERED,
    }
    note = "A post counts under every keyword in its text, in any letter case." if name == "keyword" else ""
    details: list[Block] = []
    if study.voiced:

        def cell(row: Row) -> Cell:
            return Cell(w.percent(row["share"]), shade=2 * (row["share"] or 0))

        details.append(
            grid(
                f"Concerns by {name}",
                tally.drop_nulls("share"),
                ("group", name, str),
                ("label", study.voiced),
                cell,
            )
        )
    if study.has_emotions:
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
    texts = study.posts["text"].filter((study.posts["lang"] == "ja") & ~study.posts["is_repost"])
    if texts.is_empty():
        return []
    if (words := japanese_words(texts)) is None:
        return ["Parts of speech in the Japanese posts need vaxlabel's “japanese” extra."]
    columns: Columns = {
        "Part of speech": lambda row: f"{row['part_of_speech']} {row['in_english'] or ''}",
        "Share of tokens": lambda row: Cell(w.percent(row["share"]), bar=row["share"]),
    }
    note = (
        f"By UniDic, in {w.counted(words.posts, 'post')}, with {words.mean_tokens:.1f} tokens each on "
        "average."
    )
    return [table("The commonest parts of speech in Japanese", words.commonest, columns, note)]
