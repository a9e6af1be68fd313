"""One trial: a Tune function that starts Ray Train workers, and the loop that each of them runs."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import ray
import ray.train
import ray.tune
from ray.train.torch import TorchTrainer, get_device
from ray.tune.integration.ray_train import CHECKPOINT_PATH_KEY, TuneReportCallback
from ray.util.queue import Queue

from vaxlabel_cluster.training.capacity import Allocation
from vaxlabel_cluster.training.evaluation import objective
from vaxlabel_cluster.training.plan import Plan
from vaxlabel_cluster.training.recipe import Settings
from vaxlabel_cluster.training.thresholds import with_thresholds
from vaxlabel_cluster.training.trainer import Trainer
from vaxlabel_workers.engine.engine import Outputs

CHECKPOINT_FILE = "trainer.pt"
FINISHED_PERCENT = 100

_PROGRESS_EVERY_S = 1
_RETRIES = 2


@dataclass(frozen=True)
class Sweep:
    """What all trials share."""

    plan: Plan
    settings: list[Settings]
    allocation: Allocation
    storage: str
    progress: Queue
    """Takes (trial, the share of it that is done)."""


def run_trial(config: dict[str, int], sweep: Sweep) -> None:
    trial, allocation = config["trial"], sweep.allocation
    result = TorchTrainer(
        _train_on_worker,
        train_loop_config={"trial": trial, "sweep": ray.put(sweep)},
        scaling_config=ray.train.ScalingConfig(
            num_workers=allocation.workers,
            use_gpu=allocation.use_gpu,
            resources_per_worker=allocation.resources_per_worker,
        ),
        # Ray Train resumes by itself when it finds a run of the same name in the same storage.
        run_config=ray.train.RunConfig(
            name=f"trial-{trial}",
            storage_path=sweep.storage,
            callbacks=[TuneReportCallback()],  # type: ignore[list-item]
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            failure_config=ray.train.FailureConfig(max_failures=_RETRIES),
        ),
    ).fit()
    # Again, since a run resumed after its last epoch has reported nothing to this sweep.
    if result.metrics and result.checkpoint:
        ray.tune.report(result.metrics | {CHECKPOINT_PATH_KEY: result.checkpoint.path})


def _train_on_worker(config: dict[str, Any]) -> None:
    sweep: Sweep = ray.get(config["sweep"])
    plan, settings = sweep.plan, sweep.settings[config["trial"]]
    leads = ray.train.get_context().get_world_rank() == 0
    trainer = Trainer(plan, settings, get_device())
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            trainer.restore(Path(folder, CHECKPOINT_FILE))
    last_told = 0.0

    def tell(done: float) -> None:
        nonlocal last_told
        if leads and time.monotonic() - last_told > _PROGRESS_EVERY_S:
            last_told = time.monotonic()
            sweep.progress.put((config["trial"], done))

    while trainer.epochs_done < settings.epochs:
        trainer.train_epoch(tell)
        metrics = {
            "score": validation_score(trainer, plan),
            "percent": FINISHED_PERCENT * trainer.epochs_done // settings.epochs,
        }
        with tempfile.TemporaryDirectory() as folder:
            if leads:
                trainer.save(Path(folder, CHECKPOINT_FILE))
            ray.train.report(metrics, ray.train.Checkpoint.from_directory(folder) if leads else None)


def validation_score(trainer: Trainer, plan: Plan) -> float:
    spec = plan.spec
    rows = trainer.predict(plan.val.texts)[:, : len(spec.outputs)]
    if not np.isfinite(rows).all():
        return -np.inf
    outputs = Outputs(rows, np.arange(len(rows)))
    if spec.task == "concern":
        spec = with_thresholds(spec, plan.recipe, outputs, plan.val)
    return objective(spec, outputs, plan.val)
