"""The training loop of one trial. It knows nothing of Ray.

Under torch.distributed every worker draws the same batches and takes its share of each, so any
number of workers trains the same model, dropout aside.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as distributed
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from torch import nn

from vaxlabel_cluster.training.augment import swap_vaccine
from vaxlabel_cluster.training.loss import Loss
from vaxlabel_cluster.training.plan import Plan
from vaxlabel_cluster.training.recipe import Settings
from vaxlabel_cluster.training.warm_start import WarmStart, layer_of
from vaxlabel_workers.engine.tokens import Floats, Tokenizer, batches_by_length, pad
from vaxlabel_workers.models.hub import fetch_base
from vaxlabel_workers.models.network import Network, load_encoder
from vaxlabel_workers.models.spec import Architecture

_BATCHES_SORTED_TOGETHER = 50
_PREDICTION_TOKEN_BUDGET = 2048


def build_network(
    architecture: Architecture, outputs: int, settings: Settings, attention: str = "sdpa"
) -> Network:
    torch.manual_seed(settings.seed)
    encoder = load_encoder(fetch_base(architecture.base), architecture.base.layers, attention)
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = settings.dropout
    if settings.adapter_rank:
        adapted = [
            name
            for name, module in encoder.named_modules()
            if isinstance(module, nn.Linear) and layer_of(name) >= settings.frozen_layers
        ]
        rank = settings.adapter_rank
        encoder = get_peft_model(encoder, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=adapted))
    elif settings.frozen_layers:
        for name, parameter in encoder.named_parameters():
            parameter.requires_grad = layer_of(name) >= settings.frozen_layers
    return Network(encoder, architecture, outputs, settings.dropout)


def _half_precision(device: torch.device) -> torch.dtype | None:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


class Trainer:
    def __init__(self, plan: Plan, settings: Settings, device: torch.device):
        architecture, corpus = plan.spec.architecture, plan.train
        self.epochs_done = 0
        self._settings, self._corpus, self._device = settings, corpus, device
        self._tokenizer = Tokenizer(fetch_base(architecture.base), architecture)
        self._half = _half_precision(device) if settings.mixed_precision else None
        # On a CPU, the backward pass of fused attention takes longer than all the rest.
        attention = "eager" if device.type == "cpu" else "sdpa"
        self.network = build_network(architecture, len(corpus.outputs), settings, attention)
        self._loss = Loss(corpus, settings)
        output: Any = self.network.heads["output"]
        output.bias.data = self._loss.best_constant_outputs()
        output.weight.data *= 0.1
        if plan.start:
            self._take_weights(plan.start)
        if self._half:
            self._halve_frozen_weights(self._half)
        self.network.to(device)
        self._loss.to(device)
        self._trained = {name: each for name, each in self.network.named_parameters() if each.requires_grad}
        self._optimizer = torch.optim.AdamW(
            self._trained.values(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self._scaler = torch.amp.GradScaler(device.type, enabled=self._half == torch.float16)
        self._rank, self._workers = 0, 1
        self._parallel: nn.Module = self.network
        if distributed.is_initialized():
            self._rank, self._workers = distributed.get_rank(), distributed.get_world_size()
            self._parallel = nn.parallel.DistributedDataParallel(self.network)

    def _take_weights(self, start: WarmStart) -> None:
        """Labels that the earlier model lacks start afresh."""
        adapter = {name: torch.from_numpy(weight).float() for name, weight in start.adapter.items()}
        set_peft_model_state_dict(self.network.encoder, adapter)
        shared = [output for output in self._corpus.outputs if output in start.outputs]
        ours, theirs = (list(map(each.index, shared)) for each in (self._corpus.outputs, start.outputs))
        for name, parameter in self.network.heads.state_dict().items():
            earlier = torch.from_numpy(start.heads[name])
            if name.startswith("output."):
                parameter[ours] = earlier[theirs]
            else:
                parameter.copy_(earlier)

    def _halve_frozen_weights(self, half: torch.dtype) -> None:
        """Otherwise autocast converts them again at every step."""
        module: Any
        for module in self.network.modules():
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.to(half)
            if hasattr(module, "cast_input_dtype_enabled"):
                module.cast_input_dtype_enabled = False

    def train_epoch(self, on_progress: Callable[[float], None] = lambda done: None) -> None:
        """`on_progress` gets the share of the whole trial that is done."""
        settings = self._settings
        torch.manual_seed(settings.seed + self.epochs_done * self._workers + self._rank)
        self.network.train()
        batches = self._epoch_batches()
        for step, batch in enumerate(batches):
            done = (self.epochs_done + (step + 0.5) / len(batches)) / settings.epochs
            self._optimizer.param_groups[0]["lr"] = settings.learning_rate * self._schedule(done)
            self._step(batch)
            on_progress(done)
        self.epochs_done += 1

    def _schedule(self, done: float) -> float:
        warm_up = self._settings.warm_up
        if done < warm_up:
            return done / warm_up
        return (1 - done) / (1 - warm_up) if self._settings.decay == "linear" else 1.0

    def _epoch_batches(self) -> list[list[tuple[int, list[int]]]]:
        """Batches of (row, token ids), of similar length so that little is padding."""
        settings, corpus = self._settings, self._corpus
        # A row comes up each time its running share passes a whole number, so that a source
        # with per_epoch 0.5 shows one half of its rows, then the other.
        phase = np.random.default_rng(settings.seed).random(len(corpus.texts))
        before, after = (np.floor(phase + corpus.per_epoch * (self.epochs_done + n)) for n in (0, 1))
        rows = np.repeat(np.arange(len(phase)), (after - before).astype(int)).tolist()
        rng = random.Random(f"{settings.seed}/{self.epochs_done}")
        rng.shuffle(rows)
        texts = [corpus.texts[row] for row in rows]
        texts = [swap_vaccine(text, rng) if rng.random() < settings.swap_vaccines else text for text in texts]
        items = [
            (row, rng.choice(each)) for row, each in zip(rows, self._tokenizer.windows(texts), strict=True)
        ]
        size, batches = settings.batch_size, []
        for start in range(0, len(items), size * _BATCHES_SORTED_TOGETHER):
            group = sorted(
                items[start : start + size * _BATCHES_SORTED_TOGETHER], key=lambda item: len(item[1])
            )
            batches += [group[first : first + size] for first in range(0, len(group), size)]
        rng.shuffle(batches)
        return batches

    def _step(self, batch: list[tuple[int, list[int]]]) -> None:
        share = batch[self._rank :: self._workers]
        # A worker left without rows must still join the exchange of gradients, with zeros.
        scale = self._workers / self._settings.batch_size if share else 0.0
        rows, windows = map(list, zip(*(share or batch[:1]), strict=True))
        targets, weights = (self._tensor(each[rows]) for each in (self._corpus.targets, self._corpus.weights))
        loss = self._loss(self._forward(self._parallel, windows), targets, weights) * scale
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        nn.utils.clip_grad_norm_(self._trained.values(), 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def _forward(self, network: nn.Module, windows: list[list[int]]) -> Any:
        with torch.autocast(self._device.type, self._half, enabled=self._half is not None):
            return network(*map(self._tensor, pad(windows)))

    @torch.no_grad()
    def predict(self, texts: list[str]) -> Floats:
        """Raw outputs for each text's first window, which is enough to rank trials."""
        self.network.eval()
        windows = [each[0] for each in self._tokenizer.windows(texts)]
        outputs = torch.zeros(len(texts), len(self._corpus.outputs), device=self._device)
        batches = list(batches_by_length([len(window) for window in windows], _PREDICTION_TOKEN_BUDGET))
        for batch in batches[self._rank :: self._workers]:
            outputs[batch] = self._forward(self.network, [windows[index] for index in batch])
        if self._workers > 1:
            distributed.all_reduce(outputs)
        return outputs.cpu().numpy()

    def save(self, file: Path) -> None:
        state = {
            "epochs_done": self.epochs_done,
            "weights": {name: each.data for name, each in self._trained.items()},
            "optimizer": self._optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
        }
        torch.save(state, file)

    def restore(self, file: Path) -> None:
        state = restore_weights(self.network, file)
        self.epochs_done = state["epochs_done"]
        self._optimizer.load_state_dict(state["optimizer"])
        self._scaler.load_state_dict(state["scaler"])


def restore_weights(network: Network, file: Path) -> dict[str, Any]:
    state: dict[str, Any] = torch.load(file, map_location="cpu", weights_only=True)
    for name, weight in state["weights"].items():
        network.get_parameter(name).data.copy_(weight)
    return state
