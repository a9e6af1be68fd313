"""Runs one model over texts, with the fastest runner that this machine has."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from vaxlabel_shared.settings import load_settings
from vaxlabel_workers.engine.tokens import Floats, Ids, Tokenizer, batches_by_length, pad, padded_length
from vaxlabel_workers.models.folder import ModelFolder

Device = Literal["auto", "cpu", "cuda"]


class Runner(Protocol):
    name: str
    token_budget: int
    mixes_lengths: bool

    def run(self, batches: Sequence[tuple[Ids, Ids]]) -> list[Floats]: ...


@dataclass(frozen=True)
class Outputs:
    """A row of raw outputs for each window. Text `n` has the rows from `starts[n]` on."""

    rows: Floats
    starts: NDArray[np.intp]

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.diff(self.starts, append=len(self.rows))

    def mean(self) -> Floats:
        return (np.add.reduceat(self.rows, self.starts) / self.counts[:, None]).astype(np.float32)


class Engine:
    """Not thread-safe: a runner already uses every core that it is given."""

    def __init__(self, model: ModelFolder, device: Device = "auto", threads: int | None = None):
        self.model = model
        self._tokenizer = Tokenizer(model.base_folder(), model.spec.architecture)
        self.runner = _best_runner(model, device, threads)

    def predict(self, texts: Sequence[str]) -> Outputs:
        by_text = self._tokenizer.windows(texts)
        windows = [window for each in by_text for window in each]
        limit = self.model.spec.architecture.window_tokens
        lengths = [padded_length(len(window), limit) for window in windows]
        batches = list(batches_by_length(lengths, self.runner.token_budget, self.runner.mixes_lengths))
        padded = [pad([windows[index] for index in batch], lengths[batch[-1]]) for batch in batches]
        rows = np.empty((len(windows), len(self.model.spec.outputs)), np.float32)
        for batch, outputs in zip(batches, self.runner.run(padded), strict=True):
            rows[batch] = outputs
        return Outputs(rows, np.cumsum([0, *map(len, by_text)])[:-1])


def _best_runner(model: ModelFolder, device: Device, threads: int | None) -> Runner:
    wanted = load_settings().engine
    on_cuda = device == "cuda" or (device == "auto" and wanted in ("auto", "torch") and _has_cuda())
    if not on_cuda and wanted != "torch":
        from vaxlabel_workers.engine.openvino_runner import OpenVinoRunner, UnsupportedError

        try:
            return OpenVinoRunner(model, wanted, threads)
        except UnsupportedError as error:
            if wanted != "auto":
                raise
            error.warn()
    from vaxlabel_workers.engine.torch_runner import TorchRunner

    return TorchRunner(model, "cuda" if on_cuda else "cpu", threads)


def _has_cuda() -> bool:
    # Importing torch takes seconds, so first look for a driver at all.
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        return False
    import torch

    return torch.cuda.is_available()
