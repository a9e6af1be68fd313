"""One task's models, each post going to the one for its language."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vaxlabel_shared.labels import Task
from vaxlabel_workers.engine.engine import Device, Engine
from vaxlabel_workers.labelling.concerns import concern_fields
from vaxlabel_workers.labelling.emotions import emotion_fields
from vaxlabel_workers.labelling.options import LabelOptions


class Part(NamedTuple):
    """One model's share of a result."""

    model: str
    fields: dict[str, Any]


class TaskLabeller:
    def __init__(
        self, task: Task, options: LabelOptions, device: Device = "auto", threads: int | None = None
    ):
        self._task, self._gate = task, options.gate
        self._device, self._threads = device, threads
        self._models = options.models_by_language(task)
        self._engines: dict[Path, Engine] = {}

    def load(self) -> dict[str, str]:
        """Load every model now, rather than when its language comes up. Says what each runs on."""
        return {engine.identity: engine.runner.name for engine in map(self._engine, self._models)}

    def _engine(self, language: str) -> Engine:
        model = self._models[language]
        if model.path not in self._engines:
            self._engines[model.path] = Engine(model, self._device, self._threads)
        return self._engines[model.path]

    def label(self, texts: Sequence[str], languages: Sequence[str]) -> list[Part | None]:
        places_for: defaultdict[Engine, list[int]] = defaultdict(list)
        for place, language in enumerate(languages):
            if language in self._models:
                places_for[self._engine(language)].append(place)
        parts: list[Part | None] = [None] * len(texts)
        for engine, places in places_for.items():
            spec, outputs = engine.model.spec, engine.predict([texts[place] for place in places])
            is_concern = self._task == "concern"
            fields = (
                concern_fields(spec, outputs, self._gate) if is_concern else emotion_fields(spec, outputs)
            )
            for place, its_fields in zip(places, fields, strict=True):
                parts[place] = Part(engine.identity, its_fields)
        return parts
