"""Holds a Ray cluster of logical nodes. Each line of input is a node's options as JSON, the head's first.

It is a process of its own because Ray reads its environment on import.
"""

import json
import sys

from ray.cluster_utils import Cluster


def add_node(cluster, options, tries=3):
    """A node gives its agents 15 seconds to start, with no setting for it. A busy machine can take longer."""
    try:
        cluster.add_node(object_store_memory=100 * 1024**2, **options)
    except Exception as error:
        if tries == 1 or "timed out during startup" not in str(error):
            raise
        add_node(cluster, options, tries - 1)


if __name__ == "__main__":
    cluster = Cluster()
    try:
        for line in sys.stdin:
            add_node(cluster, json.loads(line))
            print("address", cluster.address, flush=True)
    finally:
        cluster.shutdown()
