"""Runs one model over texts, with the fastest runner that this machine has."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from vaxlabel_shared.settings import load_settings
from vaxlabel_workers.engine.tokens import (
    LOADING_TRANSFORMERS,
    Floats,
    Ids,
    Tokenizer,
    Window,
    pad,
    padded_length,
)
from vaxlabel_workers.models.folder import ModelFolder

Device = Literal["auto", "cpu", "cuda"]


class Runner(Protocol):
    name: str

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]: ...

    def run(self, batches: Iterable[tuple[Ids, Ids]]) -> list[Floats]: ...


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

    def stretched(self, counts: NDArray[np.intp]) -> "Outputs":
        """With at least as many rows for each text, each from the window at the same place in it."""
        starts = counts.cumsum() - counts
        text = np.repeat(np.arange(len(counts)), counts)
        place = (np.arange(len(text)) - starts[text]) / np.maximum(counts - 1, 1)[text]
        window = np.rint(place * (self.counts - 1)[text]).astype(np.intp)
        return Outputs(self.rows[self.starts[text] + window], starts)


class Engine:
    """Not thread-safe: a runner already uses every core that it is given."""

    def __init__(self, model: ModelFolder, device: Device = "auto", threads: int | None = None):
        self.model = model
        self.identity = model.identity  # now, since the files may be replaced once they are loaded
        self._networks = [_Network(each, device, threads) for each in model.networks]
        self.runner = self._networks[0].runner

    def predict(self, texts: Sequence[str]) -> Outputs:
        outputs = [network.predict(texts) for network in self._networks]
        # Each network has its own tokenizer, so they may cut a long text into different numbers of windows.
        counts = np.max([each.counts for each in outputs], axis=0)
        alike = [each.stretched(counts) for each in outputs]
        return Outputs(np.mean([each.rows for each in alike], axis=0), alike[0].starts)


class _Network:
    def __init__(self, model: ModelFolder, device: Device, threads: int | None):
        self._width, self._window_tokens = len(model.spec.outputs), model.spec.architecture.window_tokens
        self._tokenizer = Tokenizer(model.base_folder(), model.spec.architecture)
        self.runner = _best_runner(model, device, threads)
        # By tokens, so that a repost is found whatever cleaning took from it.
        self._recent: LRUCache[bytes, bytes] = LRUCache(load_settings().cached_posts)

    def predict(self, texts: Sequence[str]) -> Outputs:
        by_text = self._tokenizer.windows(texts)
        windows = [window for each in by_text for window in each]
        rows = self._run_unless_known(windows) if self._recent.maxsize else self._run(windows)
        return Outputs(rows, np.cumsum([0, *map(len, by_text)])[:-1])

    def _run_unless_known(self, windows: list[Window]) -> Floats:
        keys = [array("i", window).tobytes() for window in windows]
        known = {key: self._recent[key] for key in keys if key in self._recent}
        new = {key: window for key, window in zip(keys, windows, strict=True) if key not in known}
        computed = dict(zip(new, map(bytes, self._run(list(new.values()))), strict=True))
        self._recent.update(computed)
        known |= computed
        return np.frombuffer(b"".join(map(known.__getitem__, keys)), np.float32).reshape(-1, self._width)

    def _run(self, windows: list[Window]) -> Floats:
        lengths = [padded_length(len(window), self._window_tokens) for window in windows]
        batches = list(self.runner.batches(lengths))
        # Lazily, so that a batch is padded while the one before it runs.
        padded = (pad([windows[index] for index in batch], lengths[batch[-1]]) for batch in batches)
        rows = np.empty((len(windows), self._width), np.float32)
        for batch, outputs in zip(batches, self.runner.run(padded), strict=True):
            rows[batch] = outputs
        return rows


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
    with LOADING_TRANSFORMERS:
        from vaxlabel_workers.engine.torch_runner import TorchRunner

        return TorchRunner(model, "cuda" if on_cuda else "cpu", threads)


def _has_cuda() -> bool:
    # Importing torch takes seconds, so first look for a driver at all.
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        return False
    import torch

    return torch.cuda.is_available()
