"""Builds the Serve application that deploy.yaml names."""

from typing import Any

import ray
from pydantic import ValidationError
from ray import serve

from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_workers.serve.api import Api
from vaxlabel_workers.serve.config import DeployArgs, place_models
from vaxlabel_workers.serve.consumer import Consumer
from vaxlabel_workers.serve.model_replica import ModelReplica

APP_NAME = "vaxlabel"

# One batch being computed, one waiting, and one so that the faster model can run ahead.
_BATCHES_PER_REPLICA = 3
DRAIN_S = 60


def build(args: dict[str, Any]) -> Any:
    try:
        options = DeployArgs.model_validate(args)
    except ValidationError as error:
        raise VaxlabelError(f"args: {describe(error)}") from None
    placement = place_models(options, [node["Resources"] for node in ray.nodes() if node["Alive"]])

    def deployment(replica_class: type, name: str, **settings: Any) -> Any:
        quiet = {"enable_access_log": False}
        return serve.deployment(replica_class, name=name, logging_config=quiet, **settings)

    models = {
        task: deployment(
            ModelReplica,
            task.capitalize(),
            num_replicas=placement.replicas,
            ray_actor_options=placement.actor_options,
            max_ongoing_requests=2 * _BATCHES_PER_REPLICA,
            graceful_shutdown_timeout_s=DRAIN_S,
        ).bind(task, options, placement.threads)
        for task in options.tasks
    }
    no_cores = {"num_cpus": 0}
    consumer = deployment(
        Consumer,
        "Consumer",
        ray_actor_options=no_cores,
        graceful_shutdown_wait_loop_s=0.1,
        graceful_shutdown_timeout_s=DRAIN_S,
    ).bind(models, _BATCHES_PER_REPLICA * placement.replicas, options.reclaim_after_s)
    return deployment(Api, "Api", ray_actor_options=no_cores, max_ongoing_requests=64).bind(models, consumer)
