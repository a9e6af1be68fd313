"""python -m benchmarks.chaos.node head|worker: a Ray node on loopback, for the cluster in RAY_ADDRESS.

`ray start` lets a worker join only where nodes listen on the machine's own address.
"""

import os
import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.ray_constants import WORKER_PROCESS_SETUP_HOOK_ENV_VAR

from benchmarks.chaos import fragile
from vaxlabel_cluster.local_ray import keep_replicas_on_loopback

head, address = sys.argv[1] == "head", os.environ["RAY_ADDRESS"]
hook = keep_replicas_on_loopback if head else fragile.install
os.environ[WORKER_PROCESS_SETUP_HOOK_ENV_VAR] = f"{hook.__module__}.{hook.__name__}"
parameters = RayParams(
    num_cpus=0 if head else 4,  # room for two replicas of each model
    num_gpus=0,
    object_store_memory=200_000_000,
    include_dashboard=False,
    include_log_monitor=False,
    no_monitor=True,
    dashboard_agent_listen_port=None,
    min_worker_port=0,
    max_worker_port=0,
    **({"gcs_server_port": int(address.rpartition(":")[2])} if head else {"gcs_address": address}),
)
Node(parameters, head=head)
print("The node is up.", flush=True)
signal.pause()
