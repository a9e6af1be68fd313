"""How the app is doing on Ray's side, in plain words."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
import ray
from ray.experimental import internal_kv
from ray.serve.context import _get_global_client

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.serve.placement import Nodes, living_nodes

_NOTES = b"vaxlabel-replicas"
_OUR_ERROR = f"{VaxlabelError.__module__}.{VaxlabelError.__name__}: "
_PLACED_WITHIN_S = 20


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
    everything = ray.get(_get_global_client()._controller._all_running_replicas.remote())
    return {
        deployment.name: [replica.replica_id.unique_id for replica in replicas]
        for deployment, replicas in everything.items()
        if deployment.app_name == app_name
    }


def read_health(app_name: str) -> Health:
    # What Serve's REST API gives. `serve.status()` says nothing of single replicas.
    client = _get_global_client(raise_if_no_controller_running=False)
    if not (app := client and client.get_serve_details()["applications"].get(app_name)):
        return Health()
    health, nodes = Health(app["status"]), living_nodes()
    health.problems += filter(None, (deployment_problem(each, nodes) for each in app["deployments"].values()))
    for name, replica_ids in running_replicas(app_name).items():
        health.replicas[name] = len(replica_ids)
        for replica_id in replica_ids:
            if stored := internal_kv._internal_kv_get(replica_id, namespace=_NOTES):
                note = ReplicaNote(*orjson.loads(stored))
                health.models += note.models
                health.problems += note.problems
    statuses = {deployment["status"] for deployment in app["deployments"].values()}
    if app["status"] == "DEPLOY_FAILED" and "DEPLOY_FAILED" not in statuses:
        health.problems.append(f"The last deploy was refused: {_cause(app['message'])}")
    health.models, health.problems = sorted(set(health.models)), list(dict.fromkeys(health.problems))
    return health


def deployment_problem(deployment: dict[str, Any], nodes: Nodes) -> str | None:
    name, replicas = deployment["name"], deployment["replicas"]
    if deployment["status"] == "DEPLOY_FAILED":
        return f"{name} did not come up: {_cause(deployment['message'])}"
    if deployment["status"] == "UNHEALTHY" and not _waiting(deployment, nodes):
        return f"{name} is unhealthy, and Ray is restarting it: {_cause(deployment['message'])}"
    running, wanted = sum(each["state"] == "RUNNING" for each in replicas), deployment["target_num_replicas"]
    if resource := _waiting(deployment, nodes):
        return (
            f"{name} has {running} of {wanted} replicas running, "
            f"and waits for a node with a free {resource}. "
            "`ray status` on the head says whether one is on its way."
        )
    if not running:
        return f"{name} is starting. Posts wait until it is up."
    return None


def _waiting(deployment: dict[str, Any], nodes: Nodes) -> str | None:
    """The resource for want of which a replica has no node."""
    resource = next((each for each in ("GPU", "CPU") if deployment["required_resources"].get(each)), None)
    if not resource:
        return None
    patience_s = _PLACED_WITHIN_S if any(node.get(resource) for node in nodes) else 0
    unplaced = (each for each in deployment["replicas"] if not each.get("node_id"))
    return resource if any(time.time() - each["start_time_s"] >= patience_s for each in unplaced) else None


def _cause(message: str) -> str:
    """Serve's messages hold whole tracebacks."""
    if _OUR_ERROR in message:
        return message.rpartition(_OUR_ERROR)[2].partition("\n")[0]
    return message.strip().rpartition("\n")[2] or "Ray gives no reason"
