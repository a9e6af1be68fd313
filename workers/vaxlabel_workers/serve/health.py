"""How the app is doing on Ray's side, in plain words."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import ray
from ray.experimental import internal_kv
from ray.serve.context import _get_global_client

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.serve.placement import living_nodes

_NOTES = b"vaxlabel-replicas"
_OUR_ERROR = f"{VaxlabelError.__module__}.{VaxlabelError.__name__}: "
_PLACED_WITHIN_S = 60


class ReplicaNote(NamedTuple):
    """What only a replica knows. It goes by Ray's key store, since a call would count as load."""

    models: list[str]
    problems: list[str]


@dataclass
class Health:
    status: str = "NOT_STARTED"
    replicas: dict[str, int] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def leave_note(replica_id: str, note: ReplicaNote) -> None:
    internal_kv._internal_kv_put(replica_id, orjson.dumps(list(note)), namespace=_NOTES)


def running_replicas(app_name: str) -> dict[str, list[str]]:
    """Their ids, by deployment. `serve.status()` lists none during a deploy, or after a refused one."""
    client: Any = _get_global_client()
    everything: Any = ray.get(client._controller._all_running_replicas.remote())
    return {
        deployment.name: [replica.replica_id.unique_id for replica in replicas]
        for deployment, replicas in everything.items()
        if deployment.app_name == app_name
    }


def app_details(app_name: str) -> dict[str, Any]:
    """What Serve's REST API gives, or nothing. `serve.status()` says nothing of single replicas."""
    client: Any = _get_global_client(raise_if_no_controller_running=False)
    return client.get_serve_details()["applications"].get(app_name, {}) if client else {}


def read_health(app_name: str) -> Health:
    if not (app := app_details(app_name)):
        return Health()
    health, deployments = Health(app["status"]), app["deployments"].values()
    short = _short_resources(deployments)
    health.problems += filter(None, (_deployment_problem(each, short) for each in deployments))
    for name, replica_ids in running_replicas(app_name).items():
        health.replicas[name] = len(replica_ids)
        for replica_id in replica_ids:
            if stored := internal_kv._internal_kv_get(replica_id, namespace=_NOTES):
                note = ReplicaNote(*orjson.loads(stored))
                health.models += note.models
                health.problems += note.problems
    statuses = {deployment["status"] for deployment in deployments}
    if app["status"] == "DEPLOY_FAILED" and "DEPLOY_FAILED" not in statuses:
        health.problems.append(f"The last deploy was refused: {_cause(app['message'])}")
    health.models, health.problems = sorted(set(health.models)), list(dict.fromkeys(health.problems))
    return health


def _short_resources(deployments: Collection[dict[str, Any]]) -> set[str]:
    """Those of which the replicas want more than the living nodes have."""
    nodes = living_nodes()
    return {
        resource
        for resource in ("GPU", "CPU")
        if sum(
            each["target_num_replicas"] * each["required_resources"].get(resource, 0) for each in deployments
        )
        > sum(node.get(resource, 0) for node in nodes)
    }


def _deployment_problem(deployment: dict[str, Any], short: set[str]) -> str | None:
    name, replicas = deployment["name"], deployment["replicas"]
    if deployment["status"] == "DEPLOY_FAILED":
        return f"{name} did not come up: {_cause(deployment['message'])}"
    running = sum(each["state"] == "RUNNING" for each in replicas)
    resource = next((each for each in ("GPU", "CPU") if deployment["required_resources"].get(each)), None)
    waits_s = [time.time() - each["start_time_s"] for each in replicas if not each.get("node_id")]
    # Other work, such as training, may hold what the cluster has.
    if resource and waits_s and (resource in short or max(waits_s) > _PLACED_WITHIN_S):
        return (
            f"{name} has {running} of {deployment['target_num_replicas']} replicas running, and waits for "
            f"a node with a free {resource}. `ray status` on the head says whether one is on its way."
        )
    if deployment["status"] == "UNHEALTHY":
        return f"{name} is unhealthy, and Ray is restarting it: {_cause(deployment['message'])}"
    return None if running else f"{name} is starting."


def _cause(message: str) -> str:
    """Serve's messages hold whole tracebacks."""
    if _OUR_ERROR in message:
        return message.rpartition(_OUR_ERROR)[2].partition("\n")[0]
    return message.strip().rpartition("\n")[2] or "Ray gives no reason"
