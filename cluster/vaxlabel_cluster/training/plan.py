"""A recipe with its data read and checked: all that a trial needs, in a form that Ray can ship."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from vaxlabel_cluster.training.corpus import SERVED_HEADS, Corpus, build_corpus, outputs_of, read_tables
from vaxlabel_cluster.training.distillation import check_teacher, taught
from vaxlabel_cluster.training.evaluation import predict
from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_cluster.training.warm_start import WarmStart, read_warm_start
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.language import UNDETERMINED, detect_language
from vaxlabel_workers.engine.engine import Engine
from vaxlabel_workers.models.folder import open_model, open_partner
from vaxlabel_workers.models.hub import fetch_base
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD, Architecture, ModelSpec

# Given a description and a total, yields a function that takes how much more is done.
Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]

_SMALLEST_LANGUAGE_SHARE = 0.05

_log = logging.getLogger(__name__)


def no_progress(description: str, total: float) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda amount: None)


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    spec: ModelSpec
    """Of the model to be made, still without thresholds. Its outputs are the first of `train`'s."""
    train: Corpus
    val: Corpus
    rows_by_source: list[int]
    start: WarmStart | None

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.recipe.model_dump_json().encode())
        if self.start:
            digest.update(self.start.weights_hash.encode())
        if distil := self.recipe.distil:
            digest.update(open_model(distil.teacher, self.recipe.task).identity.encode())
        for corpus in (self.train, self.val):
            digest.update(
                "\0".join(corpus.texts).encode() + corpus.targets.tobytes() + corpus.weights.tobytes()
            )
        return digest.hexdigest()[:12]


def make_plan(recipe: Recipe) -> Plan:
    if not recipe.train or not recipe.val:
        raise VaxlabelError("name the labelled posts with --train and --val")
    start = read_warm_start(recipe.start_from, recipe.task) if recipe.start_from else None
    architecture = start.architecture if start else recipe.architecture
    if not architecture:
        raise VaxlabelError("a recipe needs `architecture` or `start_from`")
    if start:
        recipe = start.applied_to(recipe)
    tables = read_tables(recipe.train, recipe.task, "train")
    outputs = outputs_of(tables, start.outputs if start else ())
    heads = {
        head: labels
        for head in SERVED_HEADS
        if (labels := tuple(label for its_head, label in outputs if its_head == head))
    }
    if not (CONCERN_HEAD in heads if recipe.task == "concern" else heads):
        raise VaxlabelError(
            f"the training data has no {recipe.task} labels; docs/training.md lists the columns"
        )
    if recipe.task == "concern" and STANCE_HEAD not in heads:
        _log.info(
            "The posts have no `stance` column, so the model will have no gate: every post gets a concern."
        )
    unlabelled = read_tables(recipe.distil.texts, recipe.task, "train") if recipe.distil else []
    train = build_corpus(tables + unlabelled, outputs)
    if STANCE_HEAD in heads and train.flags(STANCE_HEAD)[0].any(axis=0).sum() < 2:
        raise VaxlabelError("every training post has the same stance. Add others, or remove that column.")
    spec = ModelSpec(
        name=recipe.name,
        task=recipe.task,
        languages=recipe.languages or _languages(train),
        architecture=_pinned(architecture),
        heads=heads,
    )
    if recipe.partner:
        open_partner(recipe.partner, spec)  # a wrong one fails now, not after the training
    val = build_corpus(read_tables(recipe.val, recipe.task, "dev"), spec.outputs)
    if not (len(val.rows_labelled_for(CONCERN_HEAD)) if recipe.task == "concern" else val.weights.any()):
        raise VaxlabelError(f"the validation data has none of the training data's {recipe.task} labels")
    train = train.without(val.texts)
    if not train.weights.any():
        raise VaxlabelError("every training post is also a validation post; keep the two apart")
    return Plan(recipe, spec, train, val, [len(examples) for _, examples in tables + unlabelled], start)


def distilled(plan: Plan, progress: Progress = no_progress) -> Plan:
    if not (distil := plan.recipe.distil):
        return plan
    teacher = open_model(distil.teacher, plan.recipe.task)
    check_teacher(teacher.spec, plan.train)
    with progress("Asking the teacher", len(plan.train.texts)) as advance:
        outputs = predict(Engine(teacher), plan.train.texts, advance)
    return replace(plan, train=taught(plan.train, teacher.spec, outputs, distil.teacher_share))


def _languages(corpus: Corpus) -> tuple[str, ...]:
    """Of the labelled posts alone: a table that `label` wrote also holds those that no model covered."""
    counts = Counter(map(detect_language, compress(corpus.texts, corpus.weights.sum(axis=1))))
    del counts[UNDETERMINED]
    if not counts:
        raise VaxlabelError("cannot tell the language of the posts; give `languages` in a recipe")
    return tuple(
        code for code, count in counts.most_common() if count >= _SMALLEST_LANGUAGE_SHARE * counts.total()
    )


def _pinned(architecture: Architecture) -> Architecture:
    """An adapter fits only the very weights that it was trained on."""
    base, folder = architecture.base, fetch_base(architecture.base)
    is_local = Path(base.name).expanduser().is_dir()
    pin = {"name": str(folder.resolve())} if is_local else {"revision": folder.name}
    return architecture.model_copy(update={"base": base.model_copy(update=pin)})
