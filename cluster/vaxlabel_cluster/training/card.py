"""A model's card: its data, terms, scores and limits."""

import math
from collections import Counter
from pathlib import Path

from vaxlabel_cluster.training.metrics import Scores
from vaxlabel_cluster.training.plan import Plan
from vaxlabel_cluster.training.recipe import Settings, Source

_TEMPLATE = """\
# {name}

A vaxlabel {task} model for posts in {languages}, fine-tuned from `{base}`{start}{teacher}{partner}.

{heads}

## Terms

{terms}

## Training data

| file | rows |
| --- | --- |
{sources}

Settings: {settings}.

## Validation scores

Measured through the serving engine on {val_rows:,} posts of {val_files}. Settings and thresholds were
chosen on those posts, so `vaxlabel evaluate` on others gives a fairer figure.

| score | value |
| --- | --- |
{scores}

## Limits

{limits}
"""
_INHERITED_TERMS = "\n\nThe terms of the models that it learnt from apply too."
_GENERAL_LIMITS = (
    "Its labels are estimates, fit for counting trends over many posts and not for judging a person."
)


def _names(sources: list[Source]) -> list[str]:
    """Folders can name a person or a study, so one is given only to tell two files apart."""
    namesakes = Counter(file.name for file in {source.file for source in sources})

    def name(source: Source) -> str:
        file = Path(*source.file.parts[-2:]) if namesakes[source.file.name] > 1 else source.file.name
        labels = f" with the labels in `{source.labels.name}`" if source.labels else ""
        only = "".join(f", where {column} is {' or '.join(each)}" for column, each in source.only.items())
        return f"`{file}`{labels}{only}"

    return list(map(name, sources))


def model_card(plan: Plan, settings: Settings, scores: Scores) -> str:
    recipe, spec = plan.recipe, plan.spec
    sources = recipe.train + (recipe.distil.texts if recipe.distil else [])
    base = spec.architecture.base.name
    return _TEMPLATE.format(
        name=spec.name,
        task=spec.task,
        languages=", ".join(spec.languages),
        base=Path(base).name if Path(base).is_absolute() else base,
        start=f" by way of `{Path(recipe.start_from).name}`" if recipe.start_from else "",
        teacher=f" and distilled from `{Path(recipe.distil.teacher).name}`" if recipe.distil else "",
        partner=f", and averaged with `{Path(recipe.partner).name}`" if recipe.partner else "",
        heads="\n".join(f"- {head}: {', '.join(labels)}" for head, labels in spec.heads.items()),
        terms=recipe.data_terms.strip() + (_INHERITED_TERMS if recipe.start_from or recipe.distil else ""),
        sources="\n".join(
            f"| {name} | {rows:,} |" for name, rows in zip(_names(sources), plan.rows_by_source, strict=True)
        ),
        settings=", ".join(f"{name} {value}" for name, value in settings),
        val_rows=len(plan.val.texts),
        val_files="; ".join(_names(recipe.val)),
        scores="\n".join(
            f"| {name} | {value:.3f} |"
            for name, value in scores.items()
            if math.isfinite(value) and not name.endswith(("precision", "recall"))
        ),
        limits=f"{_GENERAL_LIMITS}\n\n{recipe.limits}".strip(),
    )
