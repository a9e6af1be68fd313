"""Gives the peers their weights, runs them in their own environment, and checks what they answer."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers

from vaxlabel_cluster.local_ray import private_ray_environment
from vaxlabel_shared.cleaning import social
from vaxlabel_workers.models.folder import open_model
from vaxlabel_workers.models.hub import fetch_base
from vaxlabel_workers.models.network import load_network
from vaxlabel_workers.models.spec import Base

_SCRIPTS = Path(__file__).parents[1] / "peers"
_NO_REPORTING = {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1", "ORT_DISABLE_TELEMETRY": "1"}
_LEAST_AGREEMENT = 0.95

Sets = dict[str, list[str]]


@dataclass(frozen=True)
class Run:
    """For each set of posts."""

    rates: dict[str, float]
    outputs: dict[str, np.ndarray]


def save_concern_encoder(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """As a plain Transformers model. Returns its output layer's weight and bias, which peers are spared."""
    model = open_model("concern-fast", "concern")
    network = load_network(model)
    _save(network.encoder, model.base_folder(), folder)
    weight, bias = (each.detach().numpy() for each in network.heads["output"].parameters())
    return weight, bias


def save_bert_classifier(folder: Path) -> None:
    """Its output layer is untrained, which does not change its speed."""
    torch.manual_seed(0)
    base = fetch_base(Base(name="google-bert/bert-base-uncased"))
    _save(transformers.BertForSequenceClassification.from_pretrained(base, num_labels=12), base, folder)


def _save(model: transformers.PreTrainedModel, base: Path, folder: Path) -> None:
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json", "vocab.txt"):
        shutil.copy(base / name, folder)


def run_peer(python: Path, script: str, model: Path, sets: Sets, warm_up: list[str]) -> Run:
    """Peers get the posts already cleaned, so that their outputs can be compared with ours."""
    cleaned = {name: list(map(social, texts)) for name, texts in sets.items()}
    job = {"model": str(model), "sets": cleaned, "warm_up": list(map(social, warm_up))}
    (model.parent / "job.json").write_text(json.dumps(job))
    with private_ray_environment() as private:
        command = [python, _SCRIPTS / f"{script}.py", model.parent]
        environment = os.environ | private | _NO_REPORTING
        done = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stdout}")
    result = json.loads((model.parent / "result.json").read_bytes())
    return Run(
        {name: len(sets[name]) / each["seconds"] for name, each in result.items()},
        {name: np.array(each["outputs"]) for name, each in result.items()},
    )


def check_agreement(who: str, expected: np.ndarray, got: np.ndarray) -> float:
    """The mean cosine, since Infinity scales its outputs to unit length."""
    norms = np.linalg.norm(expected, axis=1) * np.linalg.norm(got, axis=1)
    agreement = float(((expected * got).sum(1) / norms).mean())
    if agreement < _LEAST_AGREEMENT:
        raise SystemExit(f"{who} computes something else: the mean cosine is {agreement:.3f}")
    return agreement
