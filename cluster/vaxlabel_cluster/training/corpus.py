"""Examples from several tables as matrices, with a weight of zero wherever a label is absent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from vaxlabel_cluster.training.concern_cells import label_key
from vaxlabel_cluster.training.datasets import OTHER_CONCERNS, Example, Output, Split, read_examples
from vaxlabel_cluster.training.recipe import Source
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import CONCERNS, EMOTIONS, PERSPECTIVES, STANCES, Task
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD

Table = tuple[Source, list[Example]]

# Any other head only helps training along, and is left out of the model.
SERVED_HEADS = (CONCERN_HEAD, STANCE_HEAD, *PERSPECTIVES)


@dataclass
class Corpus:
    outputs: list[Output]
    texts: list[str]
    targets: Floats
    weights: Floats
    per_epoch: Floats

    def columns(self, *heads: str) -> list[int]:
        return [index for index, (head, _) in enumerate(self.outputs) if head in heads]

    def flags(self, head: str) -> tuple[np.ndarray, np.ndarray]:
        """Which of a head's labels are true, and which are known at all."""
        columns = self.columns(head)
        return self.targets[:, columns] > 0.5, self.weights[:, columns] > 0

    def without(self, texts: Iterable[str]) -> "Corpus":
        unwanted = set(texts)
        rows = [row for row, text in enumerate(self.texts) if text not in unwanted]
        kept = [self.texts[row] for row in rows]
        return Corpus(self.outputs, kept, self.targets[rows], self.weights[rows], self.per_epoch[rows])

    def rows_labelled_for(self, head: str) -> np.ndarray:
        return np.flatnonzero(self.weights[:, self.columns(head)].any(axis=1))


def read_tables(sources: Iterable[Source], task: Task, split: Split) -> list[Table]:
    return [(source, read_examples(source, task, split)) for source in sources]


@cache
def _key(output: Output) -> Output:
    return output[0], label_key(output[1])


def outputs_of(tables: Sequence[Table], earlier: Sequence[Output] = ()) -> list[Output]:
    """Every label in the tables, by head: the usual ones in their usual order, then the rest.

    A few rows may lack a rare concern, so lists that name only an `earlier` model's concerns keep them all.
    """
    spelt = sorted({output for _, examples in tables for example in examples for output in example.targets})
    usual_concerns = [(CONCERN_HEAD, label) for label in CONCERNS]
    spelling = {_key(output): output for output in (*spelt, *usual_concerns, *earlier)}
    seen = {spelling[_key(output)] for output in spelt}
    new_concerns = {each for each in seen if each[0] == CONCERN_HEAD} - {*earlier, OTHER_CONCERNS}
    if OTHER_CONCERNS in seen and not new_concerns:
        seen.update(each for each in earlier if each[0] == CONCERN_HEAD)

    def place(name: str, usual: Sequence[str]) -> tuple[int, str]:
        return (usual.index(name) if name in usual else len(usual)), name

    return sorted(
        seen - {OTHER_CONCERNS},
        key=lambda output: (place(output[0], SERVED_HEADS), place(output[1], CONCERNS + STANCES + EMOTIONS)),
    )


def build_corpus(tables: Sequence[Table], outputs: list[Output]) -> Corpus:
    rows = [(source, example) for source, examples in tables for example in examples]
    targets = np.zeros((len(rows), len(outputs)), np.float32)
    weights = np.zeros_like(targets)
    keys = list(map(_key, outputs))
    known = {*keys, OTHER_CONCERNS}
    heads = {head for head, _ in outputs}
    for row, (source, example) in enumerate(rows):
        given = {_key(output): value for output, value in example.targets.items()}
        for head, label in given.keys() - known:
            if head == CONCERN_HEAD and head in heads:
                raise VaxlabelError(f"{source.file} has the label {label!r}, which the model does not learn")
        for column, output in enumerate(keys):
            value = given.get(output, given.get((output[0], OTHER_CONCERNS[1])))
            if value is not None:
                targets[row, column] = value
                weights[row, column] = source.weights.get(output[0], 1.0)
    per_epoch = np.array([source.per_epoch for source, _ in rows], np.float32)
    return Corpus(outputs, [example.text for _, example in rows], targets, weights, per_epoch)
