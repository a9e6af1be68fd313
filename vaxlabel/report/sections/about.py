"""What was counted, how good the models are, and what the numbers cannot show."""

from collections.abc import Iterator

import polars as pl

from vaxlabel.analysis.columns import STANCE_FLAG
from vaxlabel.analysis.posts import NO_GATE
from vaxlabel.analysis.shares import figures_of
from vaxlabel.analysis.study import Study
from vaxlabel.report import wording as w
from vaxlabel.report.blocks import Cell, Columns, Section, table
from vaxlabel_shared.labels import HESITANT, TASKS

_SAMPLES = (
    "These posts are not a representative sample. They depend on the platform, on the search that "
    "collected them and on who chooses to post, and they may include bots, campaigns and people in other "
    "countries. The shares describe posts, not people, and are no opinion poll. Intervals cover chance "
    "only, not those biases. Every label is a model's estimate, and concern shares are not corrected for "
    "its errors."
)
_PAPER = (
    "“The paper” is “Emotion Analysis of Writers and Readers of Japanese Tweets on Vaccinations” (WASSA "
    "2022), whose analyses of emotion this page repeats."
)
_PERSPECTIVES = (
    "“Writer” scores estimate what a post's author would say they felt. “Reader” scores estimate what "
    "other people, reading it, would say the author felt. English writer scores have no labelled data "
    "behind them: they carry over from Japanese, so prefer the reader's. An emotion in a post need not be "
    "about vaccines."
)


def notices(study: Study) -> Iterator[str]:
    """What a reader must know of these particular counts."""
    posts, volume, originals = study.posts, study.volume, study.originals
    if merged := int(posts["copies"].sum()) - len(posts):
        yield f"{w.counted(merged, 'repeated result')} of the same posts counted once."
    if volume["reposts"]:
        yield (
            f"{w.counted(volume['reposts'], 'repost')} shown as reach, and left out of every share and test."
        )
    yield from _not_covered(originals)
    for task in TASKS:
        changes = [f"to {model} on {w.day(day)}" for day, model in study.model_changes[task].iter_rows()]
        if changes:
            yield f"The {task} model changed {w.listed(changes, 2)}. A step there may be the model's doing."
        elif len(models := study.models.filter(task=task)["model"]) > 1:
            yield f"More than one {task} model labelled these posts: {w.listed(models.to_list())}."
    if study.models["model"].str.ends_with(NO_GATE).any():
        yield (
            "Some or all posts were labelled without the gate, which gives a concern to a post of any stance."
        )
    if arrived := int(posts["dated_by_arrival"].sum()):
        yield (
            f"{w.counted(arrived, 'post')} without a date, placed by the time of arrival at the service "
            "instead."
        )
    if study.span and (undated := posts["day"].null_count()):
        yield f"{w.counted(undated, 'post')} without a date, counted in totals but not over time."


def _not_covered(originals: pl.DataFrame) -> Iterator[str]:
    lacks = {f"the {task} model": originals[f"{task}_model"].is_null() for task in TASKS}
    if pl.Series.equals(*lacks.values()):
        lacks = {"either model": next(iter(lacks.values()))}
    for model, lacking in lacks.items():
        if lacking.any() and not lacking.all():
            languages = (
                originals["lang"].filter(lacking).cast(pl.String).fill_null("und").replace(w.LANGUAGES)
            )
            commonest = languages.value_counts().sort("count", "lang", descending=True)["lang"].to_list()
            posts = w.counted(int(lacking.sum()), "original post")
            yield f"{posts} not covered by {model}, and counted apart. Language: {w.listed(commonest, 3)}."


def about(study: Study) -> Section:
    section = Section("How far to trust this")
    if study.posts.is_empty():
        return section
    section.blocks.append(_SAMPLES)
    if study.has_emotions:
        section.blocks.append(_PERSPECTIVES)
    if study.figures or study.options.compare:
        section.blocks.append(_PAPER)
    if len(study.models):
        columns: Columns = {
            "Model": lambda row: row["model"],
            "Gives": lambda row: f"{row['task']}s",
            "Posts": lambda row: w.whole(row["posts"]),
            "Dated": lambda row: w.days(row["first_day"], row["last_day"]),
        }
        section.blocks.append(table("The models", study.models, columns))
    names = study.models["model"].str.strip_suffix(NO_GATE).unique(maintain_order=True).to_list()
    if scores := [score for name in names for score in _scores(name)]:
        columns = {
            "Measure": lambda row: Cell(row["measure"], words=True),
            "Score": lambda row: w.number(row["score"], 3),
            "Tested on": lambda row: Cell(row["test_set"], words=True),
            "Model": lambda row: Cell(row["model"], words=True),
        }
        data = pl.DataFrame(scores, ["model", "measure", "score", "test_set"], orient="row")
        note = (
            "F1, Jaccard and correlation are best at 1, and squared error at 0. Other posts may score worse."
        )
        section.blocks.append(table("Measured accuracy", data, columns, note))
    if unmeasured := [name for name in names if not figures_of(name)]:
        section.blocks.append(f"No measured accuracy is known for {w.listed(unmeasured)}.")
    return section


def _scores(model: str) -> Iterator[tuple[str, str, float, str]]:
    if figures := figures_of(model):
        yield from ((model, score.name, score.value, score.test_set) for score in figures.scores)
        for stance, count in figures.gate.items():
            outcome = "found" if stance == HESITANT else "taken for hesitant"
            name = f"share of {w.label(STANCE_FLAG + stance)} posts {outcome}"
            yield model, name, count.passed / count.posts, figures.gate_test_set
