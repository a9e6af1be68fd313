"""Opens a model by folder or name, without loading its weights."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_shared.labels import EMOTIONS, PERSPECTIVES, Quality, Task
from vaxlabel_workers.models.hub import fetch_base
from vaxlabel_workers.models.spec import CONCERN_HEAD, Architecture, Base, ModelSpec

SPEC_FILE = "model.json"
HEADS_FILE = "heads.safetensors"
ADAPTER_DIR = "adapter"
ENCODER_DIR = "encoder"
PARTNER_DIR = "partner"
CARD_FILE = "README.md"

SHIPPED = Path(__file__).parent / "shipped"
_CHECKPOINT_LANGUAGES: dict[Task, tuple[str, ...]] = {"concern": ("en",), "emotion": ("ja",)}


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    spec: ModelSpec
    is_checkpoint: bool = False

    @cached_property
    def networks(self) -> list["ModelFolder"]:
        """This model, then any in its `partner` folder, whose raw outputs are averaged with its own."""
        if not (self.path / PARTNER_DIR).is_dir():
            return [self]
        return [self, *open_partner(self.path / PARTNER_DIR, self.spec).networks]

    @cached_property
    def weights_hash(self) -> str:
        """Changes with whatever shapes its own network, but not with thresholds."""
        digest = hashlib.sha256(self.spec.architecture.model_dump_json().encode())
        adapter_config = self.path.glob(f"{ADAPTER_DIR}/*.json")
        weights = (self.path.glob(f"{inner}/*.safetensors") for inner in (".", ADAPTER_DIR, ENCODER_DIR))
        for file in sorted(file for group in (adapter_config, *weights) for file in group):
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    @cached_property
    def identity(self) -> str:
        """What results call this model: `name@content hash`."""
        weights = "".join(each.weights_hash for each in self.networks)
        content = weights + self.spec.model_dump_json(exclude_defaults=True)
        return f"{self.spec.name}@{hashlib.sha256(content.encode()).hexdigest()[:12]}"

    def base_folder(self) -> Path:
        return fetch_base(self.spec.architecture.base, self.path)


def shipped_model(task: Task, quality: Quality) -> Path:
    return SHIPPED / (f"concern-{quality}" if task == "concern" else "emotion-fast")


def open_model(source: str | Path, task: Task) -> ModelFolder:
    """`source` is a vaxlabel model or a Transformers checkpoint, by folder, shipped name or hub name."""
    if not Path(source).exists() and str(source) in [each.name for each in SHIPPED.iterdir()]:
        source = SHIPPED / source
    path = fetch_base(Base(name=str(source))).resolve()
    if (path / SPEC_FILE).exists():
        try:
            spec = ModelSpec.model_validate_json((path / SPEC_FILE).read_bytes())
        except ValidationError as error:
            raise VaxlabelError(f"{path / SPEC_FILE}: {describe(error)}") from error
        if spec.task != task:
            raise VaxlabelError(f"{source} labels {spec.task}s, not {task}s")
        if not (path / HEADS_FILE).exists():
            raise VaxlabelError(f"{source} is incomplete: it has no {HEADS_FILE}")
        return ModelFolder(path, spec)
    if not (path / "config.json").exists():
        raise VaxlabelError(f"{source} is not a model: it has neither {SPEC_FILE} nor config.json")
    if not any(path.glob("*.safetensors")):
        raise VaxlabelError(f"{source} has no safetensors weights; docs/models.md shows how to convert it")
    config = json.loads((path / "config.json").read_bytes())
    name = path.name if Path(source).is_dir() else str(source)
    return ModelFolder(path, _checkpoint_spec(name, config, task), is_checkpoint=True)


def open_partner(source: str | Path, spec: ModelSpec) -> ModelFolder:
    partner = open_model(source, spec.task)
    if partner.spec.outputs != spec.outputs:
        raise VaxlabelError(f"{source} cannot be averaged with {spec.name}: their labels differ")
    return partner


def _checkpoint_spec(name: str, config: dict[str, Any], task: Task) -> ModelSpec:
    numbered = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    labels = tuple(numbered[number] for number in sorted(numbered, key=int))
    heads: dict[str, tuple[str, ...]]
    if task == "concern":
        heads = {CONCERN_HEAD: labels}
    elif len(labels) == len(PERSPECTIVES) * len(EMOTIONS):
        heads = dict.fromkeys(PERSPECTIVES, EMOTIONS)
    else:
        raise VaxlabelError(
            f"{name} has {len(labels)} outputs; an emotion checkpoint needs 16, writer then reader"
        )
    # RoBERTa keeps two of its positions for padding.
    window_tokens = min(512, config.get("max_position_embeddings", 512)) - 2
    return ModelSpec(
        name=name,
        task=task,
        languages=_CHECKPOINT_LANGUAGES[task],
        architecture=Architecture(base=Base(name="."), cleaning="none", window_tokens=window_tokens),
        heads=heads,
    )
