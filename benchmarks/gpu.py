"""python -m benchmarks.gpu POSTS [--posts N] [--device cuda|cpu]

The concern engine against the same weights in Transformers, in bf16 with sorted batches. It needs no Ray,
and no model hub once the Hugging Face cache holds the base model.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import torch
import transformers
import typer

from benchmarks.speed.posts import distinct_english
from vaxlabel_shared.cleaning import social
from vaxlabel_workers.engine.engine import Engine
from vaxlabel_workers.engine.torch_runner import COMPILE_AFTER_TOKENS
from vaxlabel_workers.models.folder import ModelFolder, open_model
from vaxlabel_workers.models.network import load_network

BATCH_SIZE = 256
FEWEST_TOKENS_A_POST = 15

Predict = Callable[[list[str]], np.ndarray]


def in_transformers(model: ModelFolder, device: str) -> Predict:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.base_folder())
    network = load_network(model).to(device)
    network.encoder.bfloat16()

    @torch.inference_mode()
    def predict(texts: list[str]) -> np.ndarray:
        cleaned = np.array(list(map(social, texts)))
        order = np.argsort(np.char.str_len(cleaned))
        outputs = []
        for start in range(0, len(texts), BATCH_SIZE):
            batch = cleaned[order[start : start + BATCH_SIZE]].tolist()
            inputs = tokenizer(batch, padding=True, return_tensors="pt").to(device)
            outputs.append(network(inputs.input_ids, inputs.attention_mask))
        return torch.cat(outputs).cpu().numpy()[np.argsort(order)]

    return predict


def main(file: Path, posts: int = 20_000, device: Literal["cuda", "cpu"] = "cuda") -> None:
    os.environ.update(VAXLABEL_CACHED_POSTS="0", VAXLABEL_ENGINE="torch")
    texts, model = distinct_english(file, posts), open_model("concern-fast", "concern")
    engine = Engine(model, device)
    if device == "cuda":
        for _ in range(COMPILE_AFTER_TOKENS // (FEWEST_TOKENS_A_POST * posts) + 1):
            engine.predict(texts)
    rates, outputs = [], []
    for who, predict in {
        engine.runner.name: lambda texts: engine.predict(texts).mean(),
        "Transformers bf16": in_transformers(model, device),
    }.items():
        predict(texts)
        start = time.perf_counter()
        outputs.append(predict(texts))
        rates.append(posts / (time.perf_counter() - start))
        print(f"{who}: {rates[-1]:,.0f} posts a second")
    difference = np.abs(outputs[0] - outputs[1]).mean()
    print(
        f"{rates[0] / rates[1]:.2f}x, where the target is 2x. Outputs differ by {difference:.3f} on average."
    )
    if difference > 0.1:
        raise SystemExit("The outputs disagree.")


if __name__ == "__main__":
    typer.run(main)
