"""The Ray Tune sweep: runs the trials, stops poor ones early, and names the best."""

import io
import logging
import math
import os
import threading
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

import pyarrow.fs
import ray.train
from ray import tune
from ray.exceptions import RayError
from ray.tune.integration.ray_train import CHECKPOINT_PATH_KEY
from ray.tune.schedulers import ASHAScheduler
from ray.util.queue import Queue

from vaxlabel_cluster.training.recipe import Settings
from vaxlabel_cluster.training.trial import FINISHED_PERCENT, Sweep, run_trial
from vaxlabel_shared.errors import VaxlabelError

_EXPERIMENT = "sweep"

_log = logging.getLogger(__name__)


def run_sweep(sweep: Sweep, advance: Callable[[float], None]) -> tuple[Settings, ray.train.Checkpoint]:
    """`advance` counts in hundredths of a trial."""
    os.environ.setdefault("TUNE_GLOBAL_CHECKPOINT_S", "5")
    # Tune would take the first Ctrl-C itself and return the trials so far as if they were all.
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    relay = threading.Thread(target=_relay_progress, args=(sweep.progress, advance), daemon=True)
    relay.start()
    with redirect_stdout(io.StringIO()):  # Tune has no setting that silences its banner
        results = _tuner(sweep).fit()
    sweep.progress.put(None)
    relay.join()
    finished = []
    for result in sorted(results, key=lambda result: result.config["trial"]):  # type: ignore[call-overload]
        trial, metrics = result.config["trial"], result.metrics or {}
        if result.error:
            _log.warning("Trial %d failed: %s", trial + 1, str(result.error).strip().splitlines()[-1])
        elif metrics["percent"] < FINISHED_PERCENT:
            _log.info("Trial %d was stopped early, with a score of %.4f", trial + 1, metrics["score"])
        else:
            _log.info("Trial %d finished with a score of %.4f", trial + 1, metrics["score"])
            finished.append((metrics["score"], -trial, metrics[CHECKPOINT_PATH_KEY]))
    if not finished or not math.isfinite(max(finished)[0]):
        raise VaxlabelError("no trial finished with a usable model; the reasons are above")
    _, trial, path = max(finished)
    storage = pyarrow.fs.FileSystem.from_uri(sweep.storage)[0] if "://" in sweep.storage else None
    return sweep.settings[-trial], ray.train.Checkpoint(path, storage)


def _tuner(sweep: Sweep) -> tune.Tuner:
    # A trial only waits for its workers. With Tune's default of a core for it, they might never fit.
    trainable = tune.with_resources(
        tune.with_parameters(run_trial, sweep=sweep), {"cpu": 0, "memory": 1024**2}
    )
    saved = f"{sweep.storage}/{_EXPERIMENT}"
    if tune.Tuner.can_restore(saved):
        _log.info("Resuming the sweep saved in %s", sweep.storage)
        return tune.Tuner.restore(saved, trainable, resume_errored=True)
    # Trials differ in epochs, so they are compared at the same share of their schedules.
    scheduler = ASHAScheduler(
        time_attr="percent", max_t=FINISHED_PERCENT + 1, grace_period=30, reduction_factor=2
    )
    return tune.Tuner(
        trainable,
        param_space={"trial": tune.grid_search(range(len(sweep.settings)))},
        tune_config=tune.TuneConfig(
            metric="score",
            mode="max",
            scheduler=scheduler,
            max_concurrent_trials=sweep.allocation.concurrent_trials,
        ),
        run_config=tune.RunConfig(name=_EXPERIMENT, storage_path=sweep.storage, verbose=0),
    )


def _relay_progress(queue: Queue, advance: Callable[[float], None]) -> None:
    done: dict[int, float] = {}
    with suppress(RayError):
        for trial, share in iter(queue.get, None):
            advance(FINISHED_PERCENT * (share - done.get(trial, 0)))
            done[trial] = share
