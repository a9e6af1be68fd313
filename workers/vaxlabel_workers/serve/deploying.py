"""Deploys a file and waits for the outcome. Ray's own commands succeed whatever becomes of the app."""

import logging
import time
from typing import Any

import ray
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.exceptions import RayServeException
from ray.serve.schema import ServeDeploySchema

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.serve.config import parse_args
from vaxlabel_workers.serve.deploy_file import BUILDER
from vaxlabel_workers.serve.health import app_details, read_health

_POLL_S = 0.5
_RETRIED_AT = "RETRIED_AT"

_log = logging.getLogger(__name__)


def deploy_and_wait(config: ServeDeploySchema) -> list[str]:
    """Returns the models that run. Deploying what is already deployed changes nothing."""
    for app in config.applications:
        if app.import_path == BUILDER:
            # The builder would refuse them too, but Serve stops scaling an app whose build has failed.
            parse_args(app.args).check_models()
    try:
        ray.init("auto", namespace="serve", log_to_driver=False, logging_level=logging.ERROR)
    except ConnectionError:
        raise VaxlabelError(
            "no Ray cluster runs on this machine. Deploy on the cluster's head, or use `vaxlabel up`."
        ) from None
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    try:
        _send(config)
    except RayServeException as error:
        raise VaxlabelError(str(error).strip().rpartition("\n")[2]) from None
    return [model for app in config.applications for model in _wait(app.name)]


def _send(config: ServeDeploySchema) -> None:
    serve.start(
        proxy_location=config.proxy_location,
        http_options=config.http_options.model_dump(),
        grpc_options=config.grpc_options.model_dump(),
        tracing_config=config.tracing_config,
        controller_options=config.controller_options,
    )
    for app in config.applications:
        if mark := retry_mark(app_details(app.name)):
            variables = app.runtime_env.get("env_vars", {}) | {_RETRIED_AT: mark}
            app.runtime_env = app.runtime_env | {"env_vars": variables}
    client: Any = _get_global_client()
    client.deploy_apps(config)


def retry_mark(app: dict[str, Any]) -> str | None:
    """Serve gives up for good on a version whose replicas failed to start, and a new mark makes another.

    Later deploys keep the mark, since dropping it would restart every replica.
    """
    if any(each["status"] == "DEPLOY_FAILED" for each in app.get("deployments", {}).values()):
        return str(time.time())
    variables: dict[str, str] = (
        (app.get("deployed_app_config") or {}).get("runtime_env", {}).get("env_vars", {})
    )
    return variables.get(_RETRIED_AT)


def _wait(app_name: str) -> list[str]:
    told = set[str]()
    while (health := read_health(app_name)).status != "DEPLOY_FAILED":
        for problem in health.problems:
            if problem not in told:
                told.add(problem)
                _log.info(problem)
        if health.status == "RUNNING":
            return health.models
        time.sleep(_POLL_S)
    raise VaxlabelError("\n".join(health.problems))
