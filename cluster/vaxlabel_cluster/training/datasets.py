"""Reads labelled tables. The layout is told from the column names, and any label may be absent."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from vaxlabel_cluster.training.concern_cells import FLAG_PREFIX, LIST_COLUMNS, ConcernLists
from vaxlabel_cluster.training.recipe import Source
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.columns import MISSING
from vaxlabel_shared.formats.rows import TEXT_COLUMNS, BrokenRow, Row, column_key, read_rows
from vaxlabel_shared.formats.spreadsheet import FORMULA_ERRORS
from vaxlabel_shared.labels import (
    EMOTIONS,
    HESITANT,
    MAX_INTENSITY,
    NO_LISTED_REASON,
    PERSPECTIVES,
    STANCES,
    Task,
)
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD

Split = Literal["train", "dev", "test"]
Output = tuple[str, str]

# Stands for every label that a row does not name: a list of concerns also says which are absent.
OTHER_CONCERNS: Output = (CONCERN_HEAD, "*")
HASH_COLUMN = "text_hash"

_SPLIT_COLUMN = "train/dev/test"
_RATING_COLUMN = re.compile(r"(writer|reader)\d*_(?!(?:id|name)$)(.+)")
# SemEval's best-worst scale is relative: posts below this show none of the emotion.
_SEMEVAL_FLOOR = 0.2


class Example(NamedTuple):
    text: str
    targets: dict[Output, float]


def text_hash(text: str) -> str:
    """The key under which labels are stored apart from their text."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:16]


def read_examples(source: Source, task: Task, split: Split) -> list[Example]:
    rows = _of_split(list(_rows(source.file, TEXT_COLUMNS)), split, source)
    if source.labels:
        keyed = {row.cells[HASH_COLUMN]: row for row in _rows(source.labels, [HASH_COLUMN])}
        matches = ((row, keyed.pop(text_hash(_text(row)), None)) for row in rows)
        # The table's own ratings come from people and win; a stance is replaced on purpose.
        rows = [
            Row(row.line, _without_ratings_of(row, labels) | _without_stance(row))
            for row, labels in matches
            if labels
        ]
    for column, values in source.only.items():
        rows = [row for row in rows if str(row.cells.get(column_key(column))) in values]
    lists = ConcernLists(rows)
    examples = []
    for row in rows:
        try:
            text = _text(row)
            targets = _concerns(row, source, lists) if task == "concern" else _emotions(row, source, split)
        except ValueError as error:
            raise VaxlabelError(f"{source.file}, line {row.line}: {error}") from error
        kept = {output: value for output, value in targets.items() if source.weights.get(output[0]) != 0}
        examples.append(Example(text, kept))
    if not examples:
        raise VaxlabelError(f"{source.file} has no rows to use")
    _name_empty_rows(examples)
    return examples


def _name_empty_rows(examples: list[Example]) -> None:
    """A model always gives a concern, so rows with 0 in every label's column become `none`."""
    none = (CONCERN_HEAD, NO_LISTED_REASON)
    labels = {output for example in examples for output in example.targets if output[0] == CONCERN_HEAD}
    if not labels or labels & {none, OTHER_CONCERNS}:
        return
    hesitant = [targets for _, targets in examples if targets.get((STANCE_HEAD, HESITANT), 1)]
    empty = [targets for targets in hesitant if all(targets.get(label) == 0 for label in labels)]
    if not empty:
        return
    for targets in hesitant:
        if any(map(targets.get, labels)):
            targets[none] = 0
    for targets in empty:
        targets[none] = 1


def _without_stance(row: Row) -> dict[str, Any]:
    return {column: cell for column, cell in row.cells.items() if column != "stance"}


def _without_ratings_of(row: Row, labels: Row) -> dict[str, Any]:
    rated = {re.sub(r"^reader\d+", "reader", column) for column in row.cells}
    return {
        column: cell for column, cell in labels.cells.items() if column == "stance" or column not in rated
    }


def _rows(path: Path, key_columns: Iterable[str]) -> Iterator[Row]:
    for row in read_rows(path, key_columns):
        if isinstance(row, BrokenRow):
            raise VaxlabelError(f"{path}, line {row.line}: {row.reason}")
        cells = {column_key(name).replace("saddness", "sadness"): cell for name, cell in row.cells.items()}
        if isinstance(nested := cells.get("emotions"), dict):
            cells |= {f"{who}_{name}": value for who in nested for name, value in nested[who].items()}
        yield Row(row.line, {name: cell for name, cell in cells.items() if not _blank(name, cell)})


def _blank(column: str, cell: Any) -> bool:
    if not isinstance(cell, str):
        return cell is None or cell == []
    cell = cell.strip()
    if column in TEXT_COLUMNS or (column in LIST_COLUMNS and cell.casefold() == NO_LISTED_REASON):
        return not cell
    return cell in MISSING or cell.casefold() in ("-", "n/a")


def _of_split(rows: list[Row], split: Split, source: Source) -> list[Row]:
    """WRIME is published as one file, with each row's split in a column."""
    splits = [str(row.cells.get(_SPLIT_COLUMN, "")).lower() for row in rows]
    if len(set(splits)) > 1:
        return [row for row, its_split in zip(rows, splits, strict=True) if its_split == split]
    if split != "test" and "test" in splits:
        raise VaxlabelError(f"{source.file} is a test split; it cannot be trained or tuned on")
    return rows


def _text(row: Row) -> str:
    text = next((row.cells[name] for name in TEXT_COLUMNS if name in row.cells), None)
    if not isinstance(text, str):
        raise ValueError("the row has no text")
    if text in FORMULA_ERRORS:
        raise ValueError(f"a spreadsheet took the text for a formula, and saved {text} instead")
    if re.search("[\ud800-\udfff]", text):
        raise ValueError("the text is not UTF-8; save the file as UTF-8")
    return text.replace("\\n", "\n")  # WRIME and SemEval spell a line break this way


def _number(cell: Any, column: str, low: float, high: float) -> float:
    try:
        value = float(str(cell).replace(",", "."))
    except ValueError:
        value = float("nan")
    if not low <= value <= high:
        raise ValueError(f"{column} is {cell!r}; expected a number from {low:g} to {high:g}")
    return value


def _concerns(row: Row, source: Source, lists: ConcernLists) -> dict[Output, float]:
    targets: dict[Output, float] = {}
    if names := lists.of(row):
        targets = {OTHER_CONCERNS: 0.0} | {(CONCERN_HEAD, name): 1.0 for name in names}
    for column, value in row.cells.items():
        if column.startswith(FLAG_PREFIX):
            targets[CONCERN_HEAD, column.removeprefix(FLAG_PREFIX)] = _number(value, column, 0, 1)
    if stance := str(row.cells.get("stance") or source.stance or "").strip().casefold():
        if stance not in STANCES:
            raise ValueError(f"stance is {stance!r}; expected {', '.join(STANCES)}")
        targets |= {(STANCE_HEAD, each): float(each == stance) for each in STANCES}
    return targets


def _emotions(row: Row, source: Source, split: Split) -> dict[Output, float]:
    ratings: defaultdict[Output, list[float]] = defaultdict(list)
    reader = PERSPECTIVES[1]
    for column, cell in row.cells.items():
        if column in EMOTIONS:
            ratings[source.head or reader, column].append(_number(cell, column, 0, MAX_INTENSITY))
        elif not (match := _RATING_COLUMN.fullmatch(column)):
            continue
        elif match[2] in ("polarity", "sentiment"):
            ratings["polarity", match[1]].append(_number(cell, column, -2, 2))
        else:
            ratings[match[1], match[2]].append(_number(cell, column, 0, MAX_INTENSITY))
    if "emotion" in row.cells and "intensity" in row.cells:
        above_floor = _number(row.cells["intensity"], "intensity", 0, 1) - _SEMEVAL_FLOOR
        intensity = above_floor / (1 - _SEMEVAL_FLOOR) * MAX_INTENSITY
        if split == "train":  # scoring keeps the scale linear, so that Pearson's r is SemEval's own
            intensity = max(0.0, intensity)
        ratings[reader, row.cells["emotion"].strip().casefold()].append(intensity)
    return {output: fmean(values) for output, values in ratings.items()}
