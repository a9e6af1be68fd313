"""How many replicas a model gets.

Under a backlog the Consumer keeps BATCHES_PER_REPLICA batches in flight for each running replica. They
pile up at the slower model, which therefore doubles, and the Consumer's window with it, until the backlog
or the room is gone.
"""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ray.serve.config import AutoscalingConfig, AutoscalingContext, AutoscalingPolicy

from vaxlabel_workers.serve.config import DeployArgs
from vaxlabel_workers.serve.placement import Nodes, Placement, living_nodes

BATCHES_PER_REPLICA = 4
_BUSY_BATCHES = 2  # one being computed and one waiting
_UNBOUNDED = 1000
_LOOK_BACK_S = 12  # Serve wants more than the 10 s between its reports of load
_NODES_LIFE_S = 2


def replicas_for(batches: float, replicas: int) -> int:
    """Grow past two batches a replica and shrink below one. The gap keeps a steady load from flapping."""
    return min(max(replicas, math.ceil(batches / _BUSY_BATCHES)), math.ceil(batches) or 1)


class ScaleWithinRoom:
    """Serve calls this ten times a second on its controller's event loop: it must neither block nor raise."""

    def __init__(self, placement: dict[str, Any], most: int | None):
        self._placement, self._most = Placement(**placement), most
        self._room: int | None = None
        self._thread = ThreadPoolExecutor(1)
        self._next_look = 0.0

    def __call__(self, context: AutoscalingContext) -> tuple[int, dict[str, Any]]:
        if time.monotonic() >= self._next_look:
            self._next_look = math.inf
            self._thread.submit(living_nodes).add_done_callback(self._note_room)
        wanted = replicas_for(context.total_num_requests, context.target_num_replicas)
        return min(wanted, self._most or self._room or context.target_num_replicas), {}

    def _note_room(self, nodes: Future[Nodes]) -> None:
        self._next_look = time.monotonic() + _NODES_LIFE_S
        self._room = self._placement.room(nodes.result())


def autoscaling_config(args: DeployArgs, placement: Placement) -> AutoscalingConfig:
    settings = {"placement": vars(placement), "most": args.max_replicas}
    return AutoscalingConfig(
        min_replicas=args.min_replicas,
        max_replicas=args.max_replicas or _UNBOUNDED,
        target_ongoing_requests=_BUSY_BATCHES,
        look_back_period_s=_LOOK_BACK_S,
        upscale_delay_s=args.upscale_delay_s,
        downscale_delay_s=args.downscale_delay_s,
        policy=AutoscalingPolicy(policy_function=ScaleWithinRoom, policy_kwargs=settings),
    )
