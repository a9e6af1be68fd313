"""The Concern and Emotion deployments: one class, bound once for each task."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import ray

from vaxlabel_shared.labels import Task
from vaxlabel_workers.engine.engine import Device
from vaxlabel_workers.labelling.labeller import Part, TaskLabeller
from vaxlabel_workers.labelling.options import LabelOptions


class ModelReplica:
    def __init__(self, task: Task, options: LabelOptions, threads: int):
        # Ray leaves the node's GPUs visible to a replica that was given none.
        device: Device = "cuda" if ray.get_gpu_ids() else "cpu"
        self._labeller = TaskLabeller(task, options, device, threads)
        self._labeller.load()
        # One batch at a time, and off the event loop, which must keep answering health checks.
        self._thread = ThreadPoolExecutor(1)

    async def label(self, texts: list[str], languages: list[str]) -> list[Part | None]:
        return await asyncio.wrap_future(self._thread.submit(self._labeller.label, texts, languages))
