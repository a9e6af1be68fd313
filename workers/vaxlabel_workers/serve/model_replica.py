"""The Concern and Emotion deployments: one class, bound once for each task."""

import logging
import threading
import time

import ray
from ray import serve

from vaxlabel_shared.labels import Task
from vaxlabel_workers.engine.engine import Device
from vaxlabel_workers.labelling.json_join import JsonParts, encode_parts
from vaxlabel_workers.labelling.labeller import Part, TaskLabeller
from vaxlabel_workers.labelling.options import LabelOptions
from vaxlabel_workers.serve.batch_queue import BatchQueue
from vaxlabel_workers.serve.health import ReplicaNote, leave_note
from vaxlabel_workers.serve.placement import Placement
from vaxlabel_workers.serve.watched_models import WatchedModels

_LOOK_AT_FILES_EVERY_S = 5

_log = logging.getLogger("ray.serve")


class ModelReplica:
    def __init__(self, task: Task, options: LabelOptions, placement: Placement):
        self._task, self._name = task, task.capitalize()
        self._id = serve.get_replica_context().replica_id.unique_id
        self._given_gpu = bool(ray.get_gpu_ids())
        # Ray leaves the node's GPUs visible to a replica that was given none.
        device: Device = "auto" if self._given_gpu else "cpu"
        node_id = ray.get_runtime_context().get_node_id()
        [node] = (node for node in ray.nodes() if node["NodeID"] == node_id)
        threads = placement.threads(node["Resources"].get("CPU", 1))
        self._models = WatchedModels(
            options.concern_model if task == "concern" else options.emotion_model,
            lambda: TaskLabeller(task, options, device, threads),
        )
        self._queue = BatchQueue()
        self._failed_languages: list[str] = []
        self._note: ReplicaNote | None = None
        self._tell_changes()
        threading.Thread(target=self._watch_files, daemon=True).start()

    async def label(self, texts: list[str], languages: list[str]) -> list[Part | None]:
        try:
            parts = await self._queue.run(lambda: self._models.labeller.label(texts, languages), texts)
        except Exception:
            self._failed_languages = sorted(set(languages))
            raise
        self._failed_languages = []
        return parts

    async def label_as_json(self, texts: list[str], languages: list[str]) -> JsonParts:
        return encode_parts(self._task, await self.label(texts, languages))

    async def check_health(self) -> None:
        if self._queue.is_hung:
            raise RuntimeError("the model has hung on a batch")
        # A plain post tells a bad batch from a replica that fails them all, as one does after a CUDA error.
        if languages := self._failed_languages:
            await self.label(["vaccine"] * len(languages), languages)

    def _watch_files(self) -> None:
        while True:
            time.sleep(_LOOK_AT_FILES_EVERY_S)
            self._models.refresh()
            self._tell_changes()

    def _tell_changes(self) -> None:
        engines, problems = self._models.engines, []
        if self._given_gpu and not any("CUDA" in engine for engine in engines.values()):
            problems.append(
                f"{self._name} was given a GPU but runs on the CPU. "
                "Check that node's NVIDIA driver, that its torch has CUDA, and VAXLABEL_ENGINE."
            )
        if failure := self._models.failure:
            problems.append(f"{self._name} keeps its old model, since the new files do not load: {failure}")
        note = ReplicaNote([f"{model} on {engine}" for model, engine in engines.items()], problems)
        if note != self._note:
            self._note = note
            leave_note(self._id, note)
            _log.info("Running %s", ", ".join(note.models))
            for problem in problems:
                _log.warning(problem)
