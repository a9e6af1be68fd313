"""What a recipe's `start_from` takes from a trained model: its architecture, adapter and heads."""

from dataclasses import dataclass

from safetensors.numpy import load_file

from vaxlabel_cluster.training.datasets import Output
from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import Task
from vaxlabel_workers.engine.tokens import Floats
from vaxlabel_workers.models.folder import ADAPTER_DIR, HEADS_FILE, open_model
from vaxlabel_workers.models.spec import Architecture


@dataclass(frozen=True)
class WarmStart:
    """The weights themselves, since a worker on another node cannot read the folder."""

    weights_hash: str
    architecture: Architecture
    outputs: list[Output]
    adapter: dict[str, Floats]
    heads: dict[str, Floats]

    def applied_to(self, recipe: Recipe) -> Recipe:
        """The adapter's shape is given, so no trial may vary it."""
        rank = next(len(weight) for name, weight in self.adapter.items() if "lora_A" in name)
        shape = {"adapter_rank": rank, "frozen_layers": min(map(layer_of, self.adapter))}
        search = {name: space for name, space in recipe.search.items() if name not in shape}
        return recipe.model_copy(
            update={"settings": recipe.settings.model_copy(update=shape), "search": search}
        )


def read_warm_start(source: str, task: Task) -> WarmStart:
    model = open_model(source, task)
    adapter = model.path / ADAPTER_DIR / "adapter_model.safetensors"
    if not adapter.exists():
        raise VaxlabelError(f"{source} has no adapter to start from; name its encoder with --base instead")
    spec, heads = model.spec, load_file(model.path / HEADS_FILE)
    return WarmStart(model.weights_hash, spec.architecture, spec.outputs, load_file(adapter), heads)


def layer_of(parameter_name: str) -> int:
    return next((int(part) for part in parameter_name.split(".") if part.isdigit()), -1)
