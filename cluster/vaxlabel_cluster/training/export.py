"""Turns a trial's checkpoint into a model folder, with thresholds set through the engine that serves."""

import shutil
from pathlib import Path

import numpy as np
from safetensors.torch import save_file
from transformers import AutoTokenizer

from vaxlabel_cluster.training.card import model_card
from vaxlabel_cluster.training.evaluation import model_scorer, predict
from vaxlabel_cluster.training.plan import Plan
from vaxlabel_cluster.training.recipe import Settings
from vaxlabel_cluster.training.thresholds import with_thresholds
from vaxlabel_cluster.training.trainer import build_network, restore_weights
from vaxlabel_shared.files import staged
from vaxlabel_workers.engine.engine import Engine
from vaxlabel_workers.models.folder import (
    ADAPTER_DIR,
    CARD_FILE,
    ENCODER_DIR,
    HEADS_FILE,
    PARTNER_DIR,
    SPEC_FILE,
    ModelFolder,
    open_partner,
)
from vaxlabel_workers.models.hub import fetch_base
from vaxlabel_workers.models.measured import MEASURED_FILE
from vaxlabel_workers.models.spec import Base, ModelSpec


def export_model(plan: Plan, settings: Settings, checkpoint: Path, destination: Path) -> None:
    with staged(destination) as folder:
        folder.mkdir()
        spec = _write_weights(plan, settings, checkpoint, folder)
        _write_spec(spec, folder)
        if plan.recipe.partner:
            partner = open_partner(plan.recipe.partner, spec).path
            shutil.copytree(partner, folder / PARTNER_DIR, ignore=shutil.ignore_patterns(MEASURED_FILE))
        outputs = predict(Engine(ModelFolder(folder, spec)), plan.val.texts)
        if spec.task == "concern":
            spec = with_thresholds(spec, plan.recipe, outputs, plan.val)
            _write_spec(spec, folder)
        scores = model_scorer(spec, outputs, plan.val)(np.arange(len(plan.val.texts)))
        (folder / CARD_FILE).write_text(model_card(plan, settings, scores), encoding="utf-8")


def _write_spec(spec: ModelSpec, folder: Path) -> None:
    (folder / SPEC_FILE).write_text(spec.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _write_weights(plan: Plan, settings: Settings, checkpoint: Path, folder: Path) -> ModelSpec:
    spec, architecture = plan.spec, plan.spec.architecture
    network = build_network(architecture, len(plan.train.outputs), settings)
    restore_weights(network, checkpoint)
    heads = network.heads.state_dict()
    served = {name: heads[name][: len(spec.outputs)].clone() for name in ("output.weight", "output.bias")}
    save_file(heads | served, folder / HEADS_FILE)
    if settings.adapter_rank:
        # PEFT would record where this machine keeps the base.
        config = network.encoder.peft_config["default"]
        config.base_model_name_or_path = architecture.base.name
        config.target_modules = sorted(config.target_modules)  # a set's order would change the model's hash
        network.encoder.half().save_pretrained(folder / ADAPTER_DIR, save_embedding_layers=False)
        (folder / ADAPTER_DIR / CARD_FILE).unlink(missing_ok=True)  # PEFT's blank form
        return spec
    network.encoder.save_pretrained(folder / ENCODER_DIR)
    tokenizer = AutoTokenizer.from_pretrained(fetch_base(architecture.base), trust_remote_code=False)
    tokenizer.save_pretrained(folder / ENCODER_DIR)
    return spec.model_copy(
        update={"architecture": architecture.model_copy(update={"base": Base(name=ENCODER_DIR)})}
    )
