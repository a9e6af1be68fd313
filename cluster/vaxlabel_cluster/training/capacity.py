"""What each training worker asks Ray for, and whether the cluster could ever give it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from vaxlabel_shared.errors import VaxlabelError

Device = Literal["auto", "cpu", "gpu"]
Node = dict[str, float]

_MOST_THREADS = 8
_UNLIMITED_NODES = 1000


@dataclass(frozen=True)
class Allocation:
    workers: int
    resources_per_worker: Node
    concurrent_trials: int

    @property
    def use_gpu(self) -> bool:
        return "GPU" in self.resources_per_worker


def possible_nodes() -> list[Node]:
    """The nodes that are up or, under an autoscaler, all that it may start."""
    import ray
    from ray._private.state import state  # Ray Train sizes itself from the same private call

    config = state.get_cluster_config()
    groups = [group for group in config.node_group_configs if group.resources] if config else []
    living = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    startable = [
        dict(group.resources)
        for group in groups
        for _ in range(min(group.max_count, _UNLIMITED_NODES) if group.max_count >= 0 else _UNLIMITED_NODES)
    ]
    return max(living, startable, key=lambda nodes: (_slots(nodes, "GPU", 1), _slots(nodes, "CPU", 1)))


def _slots(nodes: Sequence[Node], resource: str, each: int) -> int:
    return sum(int(node.get(resource, 0) // each) for node in nodes)


def allocate(nodes: Sequence[Node], workers: int, trials: int, device: Device) -> Allocation:
    """Ray Train would wait for ever for workers that cannot exist."""
    resource = "GPU" if device == "gpu" or (device == "auto" and _slots(nodes, "GPU", 1)) else "CPU"
    if (available := _slots(nodes, resource, 1)) < workers:
        raise VaxlabelError(
            f"{workers} workers need a {resource} each, and this cluster can have at most {available}"
        )
    if resource == "GPU":
        return Allocation(workers, {"GPU": 1, "CPU": 0}, min(trials, available // workers))
    threads = max(each for each in range(1, _MOST_THREADS + 1) if _slots(nodes, "CPU", each) >= workers)
    return Allocation(workers, {"CPU": threads}, min(trials, _slots(nodes, "CPU", threads) // workers))
