"""What a model replica asks Ray for, and how many of them a cluster has room for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray

from vaxlabel_workers.serve.config import DeployArgs

Nodes = Sequence[Mapping[str, float]]

# Custom resources of the head, by which a cluster file says how far Ray's autoscaler may grow the cluster.
_DECLARED = {"GPU": "vaxlabel_max_gpus", "CPU": "vaxlabel_max_cpus"}
# A second replica on a node keeps its cores busy while the first is in Python. More only cost memory.
_REPLICAS_PER_NODE = 2
_GPU_FEEDING_THREADS = 2
_MOST_CPU_THREADS = 16


def living_nodes() -> Nodes:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


@dataclass(frozen=True)
class Placement:
    """Each replica reserves `amount` of `resource`, for which so many `models` compete."""

    resource: str
    amount: float
    models: int

    @property
    def actor_options(self) -> dict[str, Any]:
        if self.resource == "GPU":
            return {"num_cpus": 0, "num_gpus": self.amount}
        return {"num_cpus": self.amount}

    def threads(self, node_cores: float) -> int:
        """More than is reserved: the replicas split a node on paper, but use what the others leave idle."""
        if self.resource == "GPU":
            return _GPU_FEEDING_THREADS
        wanted = self.amount * self.models * _REPLICAS_PER_NODE
        return max(1, int(min(wanted, node_cores, _MOST_CPU_THREADS)))

    def room(self, nodes: Nodes) -> int:
        """The replicas of each model that fit on these nodes, or on those that the head has declared."""
        living = sum(self._slots(node.get(self.resource, 0)) for node in nodes)
        declared = sum(
            self._slots(node[_DECLARED[self.resource]]) + self._slots(node.get(self.resource, 0))
            for node in nodes
            if _DECLARED[self.resource] in node
        )
        return max(1, max(living, declared) // self.models)

    def _slots(self, total: float) -> int:
        # Ray never gathers a fraction from the remains of two GPUs.
        return int(total) * int(1 / self.amount) if self.amount < 1 else int(total / self.amount)


def place_models(args: DeployArgs, nodes: Nodes) -> Placement:
    models = len(args.tasks)
    gpus_wanted = any(node.get("GPU") or node.get(_DECLARED["GPU"]) for node in nodes)
    if args.device == "gpu" or (args.device == "auto" and gpus_wanted):
        return Placement("GPU", args.gpu_share, models)
    # With no worker up yet, one core is the size that fits any.
    cores = min((node["CPU"] for node in nodes if node.get("CPU")), default=models)
    whole = int(min(cores / _REPLICAS_PER_NODE, _MOST_CPU_THREADS) / models)  # Ray takes no fraction above 1
    return Placement("CPU", whole or min(1, cores / models), models)
