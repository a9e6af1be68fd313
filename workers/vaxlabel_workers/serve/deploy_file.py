"""Checks the whole of a deploy.yaml. Ray's own schemas pass over any key that they do not know."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
import yaml
from pydantic import ValidationError
from ray._private.state import jobs
from ray.runtime_env import RuntimeEnv
from ray.serve.config import AutoscalingConfig, GangSchedulingConfig, RequestRouterConfig
from ray.serve.schema import ServeApplicationSchema, ServeDeploySchema

from vaxlabel_shared.errors import VaxlabelError, describe
from vaxlabel_workers.serve.config import parse_args

BUILDER = "vaxlabel_workers.serve.app:build"

# Ray's schema takes any dictionary for these.
_LOOSE_KEYS = {
    "autoscaling_config": set(AutoscalingConfig.model_fields),
    "request_router_config": set(RequestRouterConfig.model_fields),
    "gang_scheduling_config": set(GangSchedulingConfig.model_fields),
    "runtime_env": RuntimeEnv.known_fields,
}
_USERS_OWN = ("args", "user_config")
_URL_WITH_PASSWORD = re.compile(r"(rediss?|unix)://\S*(:\S*@|password=)")


def read_deploy_file(file: Path) -> Any:
    try:
        return yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        # Its own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise VaxlabelError(f"{file} is not YAML" + (f": see line {mark.line + 1}" if mark else "")) from None


def check_deploy_file(file: Path) -> ServeDeploySchema:
    content = read_deploy_file(file)
    try:
        if _URL_WITH_PASSWORD.search(str(content)):
            raise VaxlabelError(
                "Ray would log its Redis password. Set VAXLABEL_REDIS_URL on every node instead."
            )
        config = ServeDeploySchema.model_validate(content, extra="forbid")
        if unknown := next(_unknown_keys(content), None):
            raise VaxlabelError(f"{unknown}: no such setting")
        for app in config.applications:
            if app.import_path == BUILDER:
                _check_app(app)
    except ValidationError as error:
        raise VaxlabelError(f"{file}: {describe(error)}") from None
    except VaxlabelError as error:
        raise VaxlabelError(f"{file}: {error}") from None
    return config


def _check_app(app: ServeApplicationSchema) -> None:
    names = [*(task.capitalize() for task in parse_args(app.args).tasks), "Consumer", "Api"]
    for deployment in app.deployments:
        if deployment.name not in names:
            raise VaxlabelError(f"{deployment.name}: no such deployment, only {', '.join(names)}")


def _unknown_keys(content: Any, path: str = "") -> Iterator[str]:
    if not isinstance(content, dict | list):
        return
    for key, value in content.items() if isinstance(content, dict) else enumerate(content):
        if key in _LOOSE_KEYS and isinstance(value, dict):
            yield from (f"{path}{key}.{inner}" for inner in value if inner not in _LOOSE_KEYS[key])
        elif key not in _USERS_OWN:
            yield from _unknown_keys(value, f"{path}{key}.")


def check_serve_run_file(args: dict[str, Any]) -> None:
    """Serve hands a builder only `args`, so the file is found on the command line of `serve run`."""
    for file in _serve_run_files():
        if any(app.get("args", {}) == args for app in _applications(file)):
            check_deploy_file(file)


def _serve_run_files() -> Iterator[Path]:
    here = ray.util.get_node_ip_address()
    for job in jobs():
        if not job["IsDead"] and job["DriverIPAddress"] == here and "serve run " in job["Entrypoint"]:
            with suppress(psutil.Error):
                driver = psutil.Process(job["DriverPid"])
                yield from (
                    Path(driver.cwd(), word) for word in driver.cmdline() if word.endswith((".yaml", ".yml"))
                )


def _applications(file: Path) -> list[dict[str, Any]]:
    """None of a file that has changed beyond recognition since an earlier `serve run` read it."""
    with suppress(OSError, VaxlabelError, LookupError, TypeError):
        return [app for app in read_deploy_file(file)["applications"] if app["import_path"] == BUILDER]
    return []
