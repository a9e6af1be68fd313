"""The training loss: each head's own kind, counted only where a row has a label."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vaxlabel_cluster.training.corpus import Corpus
from vaxlabel_cluster.training.recipe import Settings
from vaxlabel_workers.models.spec import CONCERN_HEAD, STANCE_HEAD

# Twelve concern terms would otherwise drown the one stance term.
_CONCERN_WEIGHT = 0.5


class Loss(nn.Module):
    positive_weights: Tensor
    head_weights: Tensor

    def __init__(self, corpus: Corpus, settings: Settings):
        super().__init__()
        self._concerns = corpus.columns(CONCERN_HEAD)
        self._stances = corpus.columns(STANCE_HEAD)
        weights = torch.from_numpy(corpus.weights)
        self._means = (torch.from_numpy(corpus.targets) * weights).sum(0) / weights.sum(0).clamp(min=1e-6)
        shares = self._means[self._concerns].clamp(1e-3, 1 - 1e-3)
        self.register_buffer("positive_weights", ((1 - shares) / shares) ** settings.positive_weight_power)
        self._concern_odds = self.positive_weights * shares / (1 - shares)
        by_head = {
            CONCERN_HEAD: _CONCERN_WEIGHT,
            STANCE_HEAD: settings.stance_weight,
            "writer": settings.writer_weight,
        }
        self.register_buffer("head_weights", torch.tensor([by_head.get(h, 1.0) for h, _ in corpus.outputs]))

    def best_constant_outputs(self) -> Tensor:
        """Where the output biases start, so that no steps go on learning the label frequencies."""
        outputs = self._means.clone()
        outputs[self._concerns] = self._concern_odds.log()
        outputs[self._stances] = self._means[self._stances].clamp(min=1e-3).log()
        return outputs

    def forward(self, outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """The sum over the rows, so that workers' shares of a batch add up."""
        terms = (outputs - targets) ** 2
        if concerns := self._concerns:
            terms[:, concerns] = functional.binary_cross_entropy_with_logits(
                outputs[:, concerns], targets[:, concerns], pos_weight=self.positive_weights, reduction="none"
            )
        if stances := self._stances:
            terms[:, stances] = -targets[:, stances] * outputs[:, stances].log_softmax(-1)
        return (terms * weights * self.head_weights).sum()
