"""Builds the Serve application that deploy.yaml names."""

from typing import Any

from ray import serve

from vaxlabel_workers.serve.api import API_OPTIONS, Api
from vaxlabel_workers.serve.config import parse_args
from vaxlabel_workers.serve.consumer import Consumer
from vaxlabel_workers.serve.deploy_file import check_serve_run_file
from vaxlabel_workers.serve.model_replica import ModelReplica
from vaxlabel_workers.serve.placement import living_nodes, place_models
from vaxlabel_workers.serve.scaling import BATCHES_PER_REPLICA, autoscaling_config

APP_NAME = "vaxlabel"
DRAIN_S = 60

# A replica that is dead is replaced at the next check; one that is silent, after three timeouts.
_HEALTH_CHECKS: dict[str, Any] = {"health_check_period_s": 2, "health_check_timeout_s": 8}
# A model's replacement needs its resources, so a silent one must not keep them for long.
_MODEL_DRAIN_S = 20
# On the head they keep no idle worker from being given back, and are not lost with one.
_ON_HEAD = {"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}}


def build(args: dict[str, Any]) -> Any:
    """What is refused here leaves the running replicas as they are."""
    options = parse_args(args)
    check_serve_run_file(args)
    options.check_models()
    placement = place_models(options, living_nodes())

    models = {
        task: _deployment(
            ModelReplica,
            task.capitalize(),
            autoscaling_config=autoscaling_config(options, placement),
            ray_actor_options=placement.actor_options,
            max_ongoing_requests=3 * BATCHES_PER_REPLICA,  # leaves room for the Api
            graceful_shutdown_timeout_s=_MODEL_DRAIN_S,
        ).bind(task, options, placement)
        for task in options.tasks
    }
    consumer = _deployment(
        Consumer,
        "Consumer",
        ray_actor_options=_ON_HEAD,
        graceful_shutdown_wait_loop_s=0.1,
        graceful_shutdown_timeout_s=DRAIN_S,
    ).bind(models, options)
    api = _deployment(Api, "Api", ray_actor_options=_ON_HEAD, max_surge_percent=100, **API_OPTIONS)
    return api.bind(models, consumer)


def _deployment(replica_class: type, name: str, **settings: Any) -> Any:
    quiet = {"enable_access_log": False}
    return serve.deployment(replica_class, name=name, logging_config=quiet, **(_HEALTH_CHECKS | settings))
