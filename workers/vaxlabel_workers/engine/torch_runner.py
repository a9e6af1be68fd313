"""The network in torch: half precision and compiled on CUDA, fp32 on a CPU."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from vaxlabel_workers.engine.tokens import Floats, Ids, batches_by_length
from vaxlabel_workers.models.folder import ModelFolder
from vaxlabel_workers.models.network import load_network

# Compiling takes about a minute, which only a long job earns back.
COMPILE_AFTER_TOKENS = 20_000_000

_log = logging.getLogger(__name__)


class TorchRunner:
    def __init__(self, model: ModelFolder, device: str, threads: int | None):
        self._device = device
        self._network = load_network(model).to(device)
        self._compiled: Callable[[Tensor, Tensor], Tensor] | None = None
        self._tokens_until_compiling = COMPILE_AFTER_TOKENS if device == "cuda" else None
        if device == "cuda":
            # fp16 keeps three more bits than bf16, and an encoder's activations fit its range.
            self._network.encoder.half()
        elif threads:
            torch.set_num_threads(threads)
        self.name = "torch fp16 on CUDA" if device == "cuda" else "torch fp32"
        self._token_budget = 16384 if device == "cuda" else 2048

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        return batches_by_length(lengths, self._token_budget)

    def compile(self, backend: str = "inductor") -> None:
        """Once, for every shape. It fuses the steps between matrix products, which starve a GPU."""
        self._tokens_until_compiling = None
        self._compiled = torch.compile(self._network, dynamic=True, fullgraph=True, backend=backend)

    @torch.inference_mode()
    def run(self, batches: Iterable[tuple[Ids, Ids]]) -> list[Floats]:
        # No output is read back until every batch is queued, since reading waits for the GPU.
        outputs = [self._forward(*map(self._on_device, pair)) for pair in batches]
        return [each.cpu().numpy() for each in outputs]

    def _on_device(self, array: Ids) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().cuda(non_blocking=True) if self._device == "cuda" else tensor

    def _forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        if self._tokens_until_compiling is not None:
            self._tokens_until_compiling -= ids.numel()
            if self._tokens_until_compiling <= 0:
                self.compile()
        if self._compiled is not None and len(ids) > 1:  # torch would compile again for a batch of one
            try:
                return self._compiled(ids, mask)
            except (
                torch._dynamo.exc.TorchDynamoException,
                torch._dynamo.exc.FailOnRecompileLimitHit,
            ) as error:
                self._compiled = None
                _log.warning("torch.compile failed, so the model runs without it: %s", error)
        outputs: Tensor = self._network(ids, mask)
        return outputs
