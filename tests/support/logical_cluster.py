"""Holds a Ray cluster of logical nodes. Each line of input is a node's options as JSON, the head's first.

It is a process of its own because Ray reads its environment on import.
"""

import json
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster = Cluster()
    try:
        for line in sys.stdin:
            cluster.add_node(object_store_memory=100 * 1024**2, **json.loads(line))
            print("address", cluster.address, flush=True)
    finally:
        cluster.shutdown()
