"""`model.json`: everything about a model except its weights."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from vaxlabel_shared.cleaning import RECIPES
from vaxlabel_shared.labels import HESITANT, PERSPECTIVES, Task

CONCERN_HEAD = "concerns"
STANCE_HEAD = "stance"


class Strict(BaseModel):
    """A misspelt key is an error, not a silently ignored setting."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Base(Strict):
    name: str = Field(description="A Hugging Face name, or a folder (absolute, or inside the model's).")
    revision: str | None = None
    layers: int | None = Field(default=None, ge=1, description="Keep only the first so many layers.")


class Architecture(Strict):
    base: Base
    cleaning: str = "social"
    window_tokens: int = Field(default=128, ge=8)
    pooling: Literal["mean", "first"] = "mean"
    dense: tuple[int, ...] = Field(default=(), description="Widths of hidden layers before the outputs.")

    @field_validator("cleaning")
    @classmethod
    def _known_recipe(cls, name: str) -> str:
        if name not in RECIPES:
            raise ValueError(f"expected one of {', '.join(RECIPES)}")
        return name


class ModelSpec(Strict):
    format_version: Literal[1] = 1
    name: str
    task: Task
    languages: tuple[str, ...] = Field(min_length=1)
    architecture: Architecture
    heads: dict[str, tuple[str, ...]] = Field(description="Each head's labels, in output order.")
    thresholds: dict[str, float] = {}
    gate_threshold: float = Field(default=0.5, ge=0, le=1)

    @model_validator(mode="after")
    def _heads_fit_task(self) -> Self:
        if self.task == "concern" and not self.heads.get(CONCERN_HEAD):
            raise ValueError(f"a concern model needs a {CONCERN_HEAD!r} head")
        if STANCE_HEAD in self.heads and HESITANT not in self.heads[STANCE_HEAD]:
            raise ValueError(f"the stance head needs the label {HESITANT!r}")
        if self.task == "emotion" and not self.heads.keys() <= set(PERSPECTIVES):
            raise ValueError(f"an emotion model's heads can only be {' and '.join(PERSPECTIVES)}")
        if unknown := self.thresholds.keys() - set(self.heads.get(CONCERN_HEAD, ())):
            raise ValueError(f"thresholds for labels that the model lacks: {sorted(unknown)}")
        return self

    @property
    def outputs(self) -> list[tuple[str, str]]:
        return [(head, label) for head, labels in self.heads.items() for label in labels]

    def columns(self, head: str) -> slice:
        """Where a head's outputs lie among the network's."""
        start = self.outputs.index((head, self.heads[head][0]))
        return slice(start, start + len(self.heads[head]))
