"""`vaxlabel train`: read the data, ask the teacher, sweep, and export the best trial.

job ─► Tune ─► a trial for each of search.py's settings ─► Ray Train workers ─► trainer.py
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from vaxlabel_cluster.local_ray import local_ray
from vaxlabel_cluster.training.capacity import Device, allocate, possible_nodes
from vaxlabel_cluster.training.plan import Progress, distilled, make_plan
from vaxlabel_cluster.training.recipe import Recipe
from vaxlabel_cluster.training.search import trial_settings
from vaxlabel_shared.errors import VaxlabelError

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    output: Path
    trials: int = 1
    workers: int = 1
    device: Device = "auto"
    address: str | None = None
    storage: str | None = None


def run_job(job: Job, progress: Progress) -> None:
    output = job.output.resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise VaxlabelError(f"{job.output} already exists; name a new folder")
    plan = make_plan(job.recipe)
    settings = trial_settings(plan.recipe, job.trials)
    # The same command finds the same folder and resumes; other data or settings never do.
    run_name = f"{plan.fingerprint()}-{len(settings)}"
    scratch = output.with_name(f"{output.name}.trials")
    root = job.storage or str(scratch)
    storage = f"{root.rstrip('/')}/{run_name}" if "://" in root else str(Path(root, run_name).resolve())
    with _cluster(job.address):
        nodes = possible_nodes()
        if len(nodes) > 1 and not job.storage:
            raise VaxlabelError("a cluster of several nodes needs --storage: a shared folder, or s3://…")
        allocation = allocate(nodes, job.workers, len(settings), job.device)

        from ray.util.queue import Queue

        from vaxlabel_cluster.training.export import export_model
        from vaxlabel_cluster.training.sweep import run_sweep
        from vaxlabel_cluster.training.trial import CHECKPOINT_FILE, FINISHED_PERCENT, Sweep

        plan = distilled(plan, progress)
        _log.info("Training on %d posts. If this stops, the same command resumes it.", len(plan.train.texts))
        sweep = Sweep(plan, settings, allocation, storage, Queue(actor_options={"num_cpus": 0}))
        with progress("Training", FINISHED_PERCENT * len(settings)) as advance:
            best, checkpoint = run_sweep(sweep, advance)
        with checkpoint.as_directory() as folder:
            export_model(plan, best, Path(folder, CHECKPOINT_FILE), output)
    if not job.storage:
        shutil.rmtree(storage)
        with suppress(OSError):  # it still holds another sweep
            scratch.rmdir()


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    address = address or os.environ.get("RAY_ADDRESS")
    if not address or address == "local":
        with local_ray():
            yield
        return
    import ray

    with ray.init(address, log_to_driver=False, logging_level=logging.ERROR):
        yield
