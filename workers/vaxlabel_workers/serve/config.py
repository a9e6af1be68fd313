"""The `args` of deploy.yaml. docs/scaling.md describes them."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_workers.labelling.options import LabelOptions


class DeployArgs(LabelOptions):
    device: Literal["auto", "cpu", "gpu"] = "auto"
    gpu_share: float = Field(default=0.5, ge=0.01, le=1)
    min_replicas: int = Field(default=1, ge=1)
    max_replicas: int | None = Field(default=None, ge=1, description="By default, as many as have room.")
    upscale_delay_s: float = Field(default=10, ge=0)
    downscale_delay_s: float = Field(default=300, ge=0)
    reclaim_after_s: float = Field(default=20, ge=1)
    trim_input: bool = True

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        if self.max_replicas and self.max_replicas < self.min_replicas:
            raise ValueError("max_replicas is below min_replicas")
        return self

    def check_models(self) -> None:
        for task in self.tasks:
            self.models_by_language(task)


def parse_args(args: dict[str, Any]) -> DeployArgs:
    try:
        return DeployArgs.model_validate(args)
    except ValidationError as error:
        raise VaxlabelError(f"args: {describe(error)}") from None
