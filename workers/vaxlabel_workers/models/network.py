"""The torch network behind a model: token ids and a mask in, one row of outputs per text out."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.models.folder import ADAPTER_DIR, HEADS_FILE, ModelFolder
from vaxlabel_workers.models.spec import Architecture

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Network(nn.Module):
    def __init__(self, encoder: Any, architecture: Architecture, outputs: int, dropout: float = 0.0):
        super().__init__()
        self.encoder = encoder
        self.pooling = architecture.pooling
        widths = [encoder.config.hidden_size, *architecture.dense]
        self.heads = nn.ModuleDict(
            {
                "dense": nn.Sequential(
                    *(
                        nn.Sequential(nn.Linear(narrow_from, to), nn.ReLU(), nn.Dropout(dropout))
                        for narrow_from, to in pairwise(widths)
                    )
                ),
                "output": nn.Linear(widths[-1], outputs),
            }
        )

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        states = self.encoder(input_ids=input_ids, attention_mask=attention_mask)[0].float()
        if self.pooling == "first":
            pooled = states[:, 0]
        else:
            mask = attention_mask.unsqueeze(-1).float()
            pooled = (states * mask).sum(1) / mask.sum(1)
        with torch.autocast(pooled.device.type, enabled=False):
            outputs: Tensor = self.heads["output"](self.heads["dense"](pooled))
        return outputs


class Checkpoint(nn.Module):
    """An ordinary Transformers sequence classifier, called like a Network."""

    def __init__(self, classifier: Any):
        super().__init__()
        self.encoder = classifier

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        logits: Tensor = self.encoder(input_ids=input_ids, attention_mask=attention_mask).logits
        return logits.float()


def _load_pretrained(auto_class: Any, folder: Path, **options: Any) -> Any:
    model, loading = auto_class.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **options
    )
    # Transformers fills in missing weights at random, which would give confident nonsense.
    missing = sorted(key for key in loading["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise VaxlabelError(f"{folder} lacks weights that the model needs, such as {missing[0]}")
    return model


def load_encoder(base_folder: Path, layers: int | None, attention: str = "sdpa") -> Any:
    config = transformers.AutoConfig.from_pretrained(base_folder, trust_remote_code=False)
    if layers:
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    encoder = _load_pretrained(
        transformers.AutoModel,
        base_folder,
        config=config,
        use_safetensors=True,
        attn_implementation=attention,
    )
    if hasattr(encoder, "pooler"):
        encoder.pooler = None
    return encoder


def load_network(model: ModelFolder) -> Network | Checkpoint:
    """The model in fp32, with its adapter merged in, ready to predict."""
    try:
        return _load_network(model)
    except SafetensorError as error:
        raise VaxlabelError(f"the weights of {model.path} or its base are damaged: {error}") from error


def _load_network(model: ModelFolder) -> Network | Checkpoint:
    if model.is_checkpoint:
        auto_class = transformers.AutoModelForSequenceClassification
        return Checkpoint(_load_pretrained(auto_class, model.path, use_safetensors=True)).eval()
    architecture = model.spec.architecture
    encoder = load_encoder(model.base_folder(), architecture.base.layers)
    if (model.path / ADAPTER_DIR).is_dir():
        encoder = PeftModel.from_pretrained(encoder, model.path / ADAPTER_DIR).merge_and_unload()
    network = Network(encoder, architecture, len(model.spec.outputs))
    network.heads.load_state_dict(load_file(model.path / HEADS_FILE))
    return network.eval()
