"""A recipe: the data, network and settings that make one model. docs/training.md has every key."""

from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, ValidationError, model_validator

from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_shared.labels import Task
from vaxlabel_workers.models.spec import Architecture, Strict

BUILT_IN = Path(__file__).parent / "recipes"


class Source(Strict):
    file: Path
    labels: Path | None = Field(
        default=None, description="Labels keyed by text hash; other rows are left out."
    )
    stance: str | None = Field(default=None, description="The stance of every row that has none.")
    head: str | None = Field(
        default=None, description="Send columns named after an emotion to this extra head."
    )
    only: dict[str, list[str]] = Field(
        default={}, description="Keep rows whose column has one of these values."
    )
    weights: dict[str, float] = Field(default={}, description="Loss weights by head; 0 ignores those labels.")
    per_epoch: float = Field(default=1.0, gt=0, description="The share of rows that an epoch sees.")


class Settings(Strict):
    """What one trial trains with. The search may vary any of these."""

    learning_rate: float = Field(default=6e-4, gt=0)
    epochs: int = Field(default=3, ge=1)
    batch_size: int = Field(default=32, ge=1)
    adapter_rank: int | None = Field(default=32, ge=1, description="None trains every weight.")
    frozen_layers: int = Field(default=0, ge=0)
    positive_weight_power: float = Field(default=0.35, ge=0, le=1)
    stance_weight: float = Field(default=1.0, ge=0)
    writer_weight: float = Field(default=1.0, ge=0)
    weight_decay: float = Field(default=0.01, ge=0)
    warm_up: float = Field(default=0.06, ge=0, lt=1)
    decay: Literal["linear", "none"] = "linear"
    dropout: float = Field(default=0.0, ge=0, lt=1)
    swap_vaccines: float = Field(default=0.0, ge=0, le=1)
    mixed_precision: bool = True
    seed: int = 0


class Range(Strict):
    low: float
    high: float
    log: bool = False


class Distillation(Strict):
    teacher: str = Field(description="A model, by folder, shipped name or hub name.")
    texts: list[Source] = Field(default=[], description="More posts, which only the teacher labels.")
    teacher_share: float = Field(
        default=0.5, ge=0, le=1, description="Its say where a row has its own label."
    )


class Recipe(Strict):
    name: str
    task: Task
    architecture: Architecture | None = None
    start_from: str | None = Field(
        default=None, description="A model to train further, in its own architecture."
    )
    languages: tuple[str, ...] = Field(default=(), description="By default, those of the training texts.")
    train: list[Source] = []
    val: list[Source] = []
    settings: Settings = Settings()
    search: dict[str, Range | list[Any]] = {}
    distil: Distillation | None = None
    partner: str | None = Field(default=None, description="A model to average the trained one with.")
    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="For every concern, instead of tuning."
    )
    gate_pass_share: float = Field(default=0.9, gt=0, le=1)
    data_terms: str = "Trained on the user's own data, whose terms apply to this model."
    limits: str = ""

    @model_validator(mode="after")
    def _has_one_beginning(self) -> Self:
        if self.architecture and self.start_from:
            raise ValueError("a model to start from has its own base and architecture, so give no other")
        return self

    @model_validator(mode="after")
    def _search_varies_settings(self) -> Self:
        for name, space in self.search.items():
            for value in (space.low, space.high) if isinstance(space, Range) else space:
                Settings.model_validate({name: value})
        return self


def load_recipe(name_or_file: str, data_folder: Path = Path()) -> Recipe:
    """Read a recipe. Its files are looked for beside it, then in `data_folder`."""
    path = Path(name_or_file)
    if not path.is_file():
        path = BUILT_IN / f"{name_or_file}.yaml"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in BUILT_IN.glob("*.yaml")))
        raise VaxlabelError(f"{name_or_file} is neither a file nor a built-in recipe ({names})")
    try:
        recipe = Recipe.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise VaxlabelError(f"{path}: {error}") from error
    except ValidationError as error:
        raise VaxlabelError(f"{path}: {describe(error)}") from error

    def locate(file: Path) -> Path:
        beside = path.parent / file
        return (beside if beside.exists() else data_folder / file).resolve()

    def located(sources: list[Source]) -> list[Source]:
        return [
            each.model_copy(update={"file": locate(each.file), "labels": each.labels and locate(each.labels)})
            for each in sources
        ]

    distil = recipe.distil and recipe.distil.model_copy(update={"texts": located(recipe.distil.texts)})
    return recipe.model_copy(
        update={"train": located(recipe.train), "val": located(recipe.val), "distil": distil}
    )
