"""Texts to windows of token ids, and windows to padded batches."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import tokenizers
from numpy.typing import NDArray

from vaxlabel_shared.cleaning import RECIPES
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.models.spec import Architecture

Window = list[int]
Ids = NDArray[np.int64]
Floats = NDArray[np.float32]

# Transformers changes global state while it is imported or loads a model, so threads take turns.
LOADING_TRANSFORMERS = Lock()

_LENGTH_STEP = 4


class Tokenizer:
    """Cleans and tokenizes as a model's architecture says."""

    def __init__(self, base_folder: Path, architecture: Architecture):
        self._clean = RECIPES[architecture.cleaning]
        self._encode: Callable[[list[str]], list[Window]]
        if (base_folder / "tokenizer.json").exists():
            # Straight from the file: importing Transformers would cost seconds at every start.
            fast = tokenizers.Tokenizer.from_file(str(base_folder / "tokenizer.json"))
            fast.no_padding()
            fast.no_truncation()
            fast.encode_special_tokens = True  # a typed "</s>" is text, not a control token
            self._encode = lambda texts: [each.ids for each in fast.encode_batch_fast(texts)]
        else:
            slow = _python_tokenizer(base_folder)
            self._encode = lambda texts: slow(texts, split_special_tokens=True, verbose=False)["input_ids"]
        specials = self._encode([""])[0]
        self._opening, self._closing = specials[:1], specials[1:]
        self._room = architecture.window_tokens - len(specials)

    def windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Each text's windows: nearly always one, and together all of its tokens."""
        return [self._split(ids) for ids in self._encode([self._clean(text) for text in texts])]

    def _split(self, ids: Window) -> list[Window]:
        body = ids[len(self._opening) : len(ids) - len(self._closing)]
        if len(body) <= self._room:
            return [ids]
        # Windows overlap, so that a sentence cut by one is whole in the next.
        count = -(-(len(body) - self._room) // (self._room * 3 // 4)) + 1
        starts = np.linspace(0, len(body) - self._room, count).round().astype(int)
        return [self._opening + body[start : start + self._room] + self._closing for start in starts]


def _python_tokenizer(folder: Path) -> Any:
    with LOADING_TRANSFORMERS:
        from transformers import AutoTokenizer

        try:
            return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except ImportError as error:
            raise VaxlabelError(f"the tokenizer in {folder} needs the `japanese` extra: {error}") from error


def padded_length(length: int, limit: int) -> int:
    """Depends on the window alone, so that its neighbours cannot change how it is rounded."""
    return min(-(-length // _LENGTH_STEP) * _LENGTH_STEP, limit)


def batches_by_length(lengths: Sequence[int], token_budget: int) -> Iterator[list[int]]:
    """Indices of windows, in batches of similar lengths that fit the budget."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > token_budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad(windows: Sequence[Window], length: int | None = None) -> tuple[Ids, Ids]:
    """Token ids and their attention mask. Padding is masked, so its id does not matter."""
    lengths = np.array([len(window) for window in windows])
    mask = np.arange(length or lengths.max()) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.concatenate(windows)
    return ids, mask.astype(np.int64)
