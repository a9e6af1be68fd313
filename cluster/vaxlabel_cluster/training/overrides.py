"""What the command line may change in a recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_shared.errors import VaxlabelError, describe


@dataclass(frozen=True)
class Overrides:
    name: str
    train: Sequence[Path] = ()
    val: Sequence[Path] = ()
    base: str | None = None
    start_from: str | None = None
    settings: Sequence[str] = ()
    teacher: str | None = None
    unlabelled: Sequence[Path] = ()

    def applied_to(self, recipe: Recipe) -> Recipe:
        fields: dict[str, Any] = recipe.model_dump() | {"name": self.name}
        if self.train:
            fields["train"] = _sources(self.train)
            del fields["data_terms"], fields["limits"]  # they describe the recipe's own data
        if self.val:
            fields["val"] = _sources(self.val)
        if self.base and self.start_from:
            raise VaxlabelError("give --base or --start-from, not both: a model has its own base")
        if self.base:
            architecture = (fields["architecture"] or {}) | {"base": {"name": self.base}}
            fields |= {"architecture": architecture, "start_from": None}
        if self.start_from:
            fields |= {"architecture": None, "start_from": self.start_from}
        for setting in self.settings:
            name, _, value = setting.partition("=")
            fields["settings"][name] = None if value == "null" else value
            fields["search"].pop(name, None)
        if self.teacher:
            fields["distil"] = (fields["distil"] or {}) | {"teacher": self.teacher}
        if self.unlabelled:
            if not fields["distil"]:
                raise VaxlabelError("--unlabelled posts need a --teacher to label them")
            fields["distil"]["texts"] = _sources(self.unlabelled)
        try:
            return Recipe.model_validate(fields)
        except ValidationError as error:
            raise VaxlabelError(describe(error)) from None


def _sources(files: Sequence[Path]) -> list[dict[str, Path]]:
    return [{"file": file.resolve()} for file in files]
