"""Prepares a BERT-style encoder for int8, without changing its outputs.

A few feed-forward channels reach ten times the rest, and set the rounding step for all. So they are
scaled down, and their weights up. Scaling every channel, as SmoothQuant does, coarsens the weights instead.
"""

from typing import Any

import torch
from torch import Tensor, nn

from vaxlabel_workers.engine.tokens import Ids

_ORDINARY_SHARE = 0.9
# At 1 an outlier's whole excess would move to its weights, which are rounded too.
_EXCESS_MOVED = 0.75


class ScaledLinear(nn.Module):
    def __init__(self, linear: nn.Linear, peaks: Tensor):
        super().__init__()
        excess = (peaks / peaks.quantile(_ORDINARY_SHARE)).clamp(min=1) ** _EXCESS_MOVED
        self.scale = nn.Parameter(1 / excess)
        self.linear = linear
        linear.weight = nn.Parameter(linear.weight * excess)

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = self.linear(states * self.scale)
        return output


@torch.no_grad()
def shrink_outliers(encoder: Any, inputs: list[tuple[Ids, Ids]]) -> None:
    blocks = [block for layer in encoder.encoder.layer for block in (layer.intermediate, layer.output)]
    peaks = {block.dense: torch.zeros(block.dense.in_features) for block in blocks}

    def note_peaks(linear: nn.Linear, arguments: tuple[Tensor]) -> None:
        peaks[linear] = peaks[linear].maximum(arguments[0].abs().amax((0, 1)))

    hooks = [linear.register_forward_pre_hook(note_peaks) for linear in peaks]
    for each in inputs:
        encoder(*map(torch.from_numpy, each))
    for block, hook in zip(blocks, hooks, strict=True):
        hook.remove()
        block.dense = ScaledLinear(block.dense, peaks[block.dense])
