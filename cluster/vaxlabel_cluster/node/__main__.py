"""`python -m vaxlabel_cluster.node head|worker RAY_START_COMMAND`, `service` or `stop`."""

import json
import os
import resource
import socket
import subprocess
import sys
from ipaddress import ip_address

import psutil

from vaxlabel_cluster.local_ray import BATCHES_INLINE
from vaxlabel_cluster.node import service, supervision
from vaxlabel_cluster.node.layout import CLUSTER_FILE, DEPLOY_FILE
from vaxlabel_shared.errors import VaxlabelError


def start_head(ray_start: list[str]) -> None:
    from ray.util import get_node_ip_address

    from vaxlabel_cluster.node import head_redis
    from vaxlabel_cluster.node.aws_image import pin_workers_image
    from vaxlabel_workers.serve.deploy_file import check_deploy_file

    # All that can be refused comes before the running service is stopped.
    cluster = json.loads(CLUSTER_FILE.read_text())
    address = _private(cluster["provider"].get("head_ip") or get_node_ip_address())
    check_deploy_file(DEPLOY_FILE)
    environment = _ray_environment(address) | head_redis.prepare(cluster, address)
    if cluster["provider"]["type"] == "aws":
        pin_workers_image(cluster, os.environ["RAY_CLOUD_INSTANCE_ID"])
        CLUSTER_FILE.write_text(json.dumps(cluster))
        # Else the models' last replicas can end up on two workers, and neither is given back.
        environment["RAY_SERVE_USE_PACK_SCHEDULING_STRATEGY"] = "1"
    elif cluster["provider"]["type"] == "local":
        environment["RAY_enable_autoscaler_v2"] = "0"  # it never starts a worker on listed machines
    supervision.restart(environment | service.variables([*ray_start, f"--node-ip-address={address}"]))
    print("Ray is up, and the service is being deployed. `vaxlabel status` on the head shows how far it is.")


def start_worker(ray_start: list[str]) -> None:
    # Where the head reached this machine. Ray would choose the address that leads to the internet.
    address = _private(os.environ["SSH_CONNECTION"].split()[2])
    if not os.environ.get("VAXLABEL_REDIS_URL"):
        raise VaxlabelError(
            "the head sent no Redis URL; cluster_synced_files must name ~/.vaxlabel/redis-url"
        )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    subprocess.run(["ray", "stop", "--force"], check=True)
    os.execvpe(ray_start[0], [*ray_start, f"--node-ip-address={address}"], _ray_environment(address))


def _ray_environment(address: str) -> dict[str, str]:
    # Ray's SSH wrapper sets OMP_NUM_THREADS=1, which would hold every worker to one thread.
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    # Training would use the address of the host's name, which on Debian and Ubuntu is a loopback one.
    training = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), _interface(address))
    return training | BATCHES_INLINE | inherited | {"RAY_USAGE_STATS_ENABLED": "0"}


def _interface(address: str) -> str:
    for name, addresses in psutil.net_if_addrs().items():
        if any(each.address == address for each in addresses):
            return name
    raise VaxlabelError(
        f"this machine has no address {address}. If that only leads to it, make it the external_head_ip."
    )


def _private(host: str) -> str:
    address = socket.gethostbyname(host)
    if ip_address(address).is_global:
        raise VaxlabelError(
            f"{address} is a public address, and nodes talk to each other unencrypted. Give the machines' "
            "addresses on a private network or a VPN; external_head_ip is for reaching the head by SSH."
        )
    return address


def main() -> None:
    match sys.argv[1:]:
        case ["head", *ray_start] if ray_start:
            start_head(ray_start)
        case ["worker", *ray_start] if ray_start:
            start_worker(ray_start)
        case ["service"]:
            service.run()
        case ["stop"]:
            supervision.stop()
        case _:
            raise VaxlabelError(f"use {__doc__}")


if __name__ == "__main__":
    try:
        main()
    except (VaxlabelError, OSError) as error:
        sys.exit(f"Error: {error}")
