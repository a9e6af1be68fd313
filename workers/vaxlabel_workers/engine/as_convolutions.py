"""A BERT-style encoder with each linear layer as a 1x1 convolution, and the same outputs.

Without VNNI, OpenVINO's int8 matrix product is no faster than fp32, but its int8 convolution is.
States stay as (post, channel, 1, token) throughout, since transposing them would cost the gain.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vaxlabel_workers.engine.outliers import ScaledLinear


def is_bert_style(encoder: Any) -> bool:
    config = encoder.config
    return config.model_type in ("bert", "roberta", "xlm-roberta") and config.hidden_act == "gelu"


def _convolution(linear: nn.Linear | ScaledLinear) -> nn.Module:
    if isinstance(linear, ScaledLinear):
        return _ScaledConvolution(linear)
    convolution = nn.Conv2d(linear.in_features, linear.out_features, 1)
    convolution.weight = nn.Parameter(linear.weight[:, :, None, None])
    convolution.bias = linear.bias
    return convolution


class _ScaledConvolution(nn.Module):
    def __init__(self, scaled: ScaledLinear):
        super().__init__()
        self.scale = nn.Parameter(scaled.scale[None, :, None, None])
        self.convolution = _convolution(scaled.linear)

    def forward(self, states: Tensor) -> Tensor:
        # The clamp only keeps OpenVINO from folding the scale back into the weights.
        output: Tensor = self.convolution((states * self.scale).clamp(-1e9, 1e9))
        return output


class _ChannelNorm(nn.Module):
    def __init__(self, norm: nn.LayerNorm):
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter(each[None, :, None, None]) for each in (norm.weight, norm.bias)
        )
        self.eps = norm.eps

    def forward(self, states: Tensor) -> Tensor:
        centred = states - states.mean(1, keepdim=True)
        return (
            centred * torch.rsqrt((centred * centred).mean(1, keepdim=True) + self.eps) * self.weight
            + self.bias
        )


class _Layer(nn.Module):
    def __init__(self, layer: Any):
        super().__init__()
        attention = layer.attention.self
        self.heads, self.head_size = attention.num_attention_heads, attention.attention_head_size
        self.query, self.key, self.value = map(
            _convolution, (attention.query, attention.key, attention.value)
        )
        self.mix = _convolution(layer.attention.output.dense)
        self.mix_norm = _ChannelNorm(layer.attention.output.LayerNorm)
        self.widen, self.narrow = _convolution(layer.intermediate.dense), _convolution(layer.output.dense)
        self.output_norm = _ChannelNorm(layer.output.LayerNorm)

    def forward(self, states: Tensor, penalty: Tensor) -> Tensor:
        by_head = (states.shape[0], self.heads, self.head_size, -1)
        query, key, value = (each(states).reshape(by_head) for each in (self.query, self.key, self.value))
        shares = (query.transpose(2, 3) @ key * self.head_size**-0.5 + penalty).softmax(-1)
        attended = (value @ shares.transpose(2, 3)).reshape(
            states.shape[0], self.heads * self.head_size, 1, -1
        )
        states = self.mix_norm(states + self.mix(attended))
        output: Tensor = self.output_norm(states + self.narrow(functional.gelu(self.widen(states))))
        return output


class ConvolutionalEncoder(nn.Module):
    def __init__(self, encoder: Any):
        super().__init__()
        self.embeddings = encoder.embeddings
        self.layers = nn.ModuleList(map(_Layer, encoder.encoder.layer))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        states = self.embeddings(input_ids=input_ids).transpose(1, 2).unsqueeze(2)
        penalty = (attention_mask[:, None, None, :] - 1) * 1e9
        for layer in self.layers:
            states = layer(states, penalty)
        return (states.squeeze(2).transpose(1, 2),)
