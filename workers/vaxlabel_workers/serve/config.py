"""The `args` of deploy.yaml, and the resources that they come to on a given cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from vaxlabel_workers.labelling.options import LabelOptions

_GPU_FEEDING_THREADS = 2
_MOST_CPU_THREADS = 16


class DeployArgs(LabelOptions):
    device: Literal["auto", "cpu", "gpu"] = "auto"
    replicas: int | None = Field(
        default=None, ge=1, description="Of each model; by default one per GPU or node."
    )
    gpu_share: float = Field(default=0.5, gt=0, le=1)
    reclaim_after_s: float = Field(default=30, ge=1)


@dataclass(frozen=True)
class Placement:
    """What each model's deployment gets."""

    replicas: int
    threads: int
    actor_options: dict[str, Any]


def place_models(args: DeployArgs, nodes: Sequence[Mapping[str, float]]) -> Placement:
    """`nodes` holds the resources of each living node."""
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    if args.device == "gpu" or (args.device == "auto" and gpus):
        fitting = gpus * int(1 / args.gpu_share) // len(args.tasks)
        options = {"num_cpus": 0, "num_gpus": args.gpu_share}
        return Placement(args.replicas or max(1, min(gpus, fitting)), _GPU_FEEDING_THREADS, options)
    cores = [node["CPU"] for node in nodes if node.get("CPU")] or [1]
    replicas = args.replicas or len(cores)
    per_node = -(-replicas // len(cores))
    # The models split a node's cores on paper, but each may use them all while the other is idle.
    share = min(min(cores) / per_node, _MOST_CPU_THREADS)
    reserved = share / len(args.tasks)
    num_cpus = int(reserved) or int(reserved * 100) / 100  # Ray takes no fraction above 1
    return Placement(replicas, max(1, int(share)), {"num_cpus": num_cpus})
