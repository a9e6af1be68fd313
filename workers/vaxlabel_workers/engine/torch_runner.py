"""The network in torch: half precision on CUDA, fp32 on a CPU."""

from collections.abc import Sequence

import torch

from vaxlabel_workers.engine.tokens import Floats, Ids
from vaxlabel_workers.models.folder import ModelFolder
from vaxlabel_workers.models.network import load_network


class TorchRunner:
    mixes_lengths = True

    def __init__(self, model: ModelFolder, device: str, threads: int | None):
        self._device = device
        self._network = load_network(model).to(device)
        if device == "cuda":
            # fp16 keeps three more bits than bf16, and an encoder's activations fit its range.
            self._network.encoder.half()
        elif threads:
            torch.set_num_threads(threads)
        self.name = "torch fp16 on CUDA" if device == "cuda" else "torch fp32"
        self.token_budget = 16384 if device == "cuda" else 2048

    @torch.inference_mode()
    def run(self, batches: Sequence[tuple[Ids, Ids]]) -> list[Floats]:
        outputs = [
            self._network(*(torch.from_numpy(each).to(self._device) for each in pair)) for pair in batches
        ]
        return [each.cpu().numpy() for each in outputs]
