"""What every peer shares. Each is run as `python PEER.py FOLDER`, where FOLDER holds:

job.json    the texts of each set, texts to warm up and calibrate with, and the model's folder
result.json written by the peer: for each set, its seconds and outputs
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

FOLDER = Path(sys.argv[1])
JOB = json.loads((FOLDER / "job.json").read_bytes())
MODEL = Path(JOB["model"])
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def measure(predict: Callable[[list[str]], ArrayLike]) -> None:
    predict(JOB["warm_up"])
    result = {}
    for name, texts in JOB["sets"].items():
        start = time.perf_counter()
        outputs = predict(texts)
        result[name] = {"seconds": time.perf_counter() - start, "outputs": np.asarray(outputs).tolist()}
    (FOLDER / "result.json").write_text(json.dumps(result))


def sorted_batches(encodings: list[list[int]], size: int) -> tuple[list[dict[str, np.ndarray]], np.ndarray]:
    """Padded batches of similar lengths, and the order that puts their rows back."""
    order = np.argsort([len(ids) for ids in encodings])
    batches = []
    for start in range(0, len(order), size):
        rows = [encodings[index] for index in order[start : start + size]]
        ids = np.array([row + [0] * (len(rows[-1]) - len(row)) for row in rows])
        batches.append({"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64)})
    return batches, np.argsort(order)


def mean_of_tokens(states: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (states * mask[:, :, None]).sum(1) / mask.sum(1, keepdims=True)
