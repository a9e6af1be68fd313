"""Ray runs `install` in each process of a worker node, so that the product needs no hook for tests."""

import os
import signal
import time

from vaxlabel_cluster.local_ray import keep_replicas_on_loopback

POISON = "this very vaccine tweet is poison"
_BATCH_S = 0.05  # tiny models are so quick that a fault would rarely find a batch in hand


def install() -> None:
    from vaxlabel_workers.labelling.labeller import TaskLabeller

    keep_replicas_on_loopback()
    label = TaskLabeller.label

    def slow_and_fragile(self, texts, languages):
        time.sleep(_BATCH_S)
        if POISON in texts:
            os.kill(os.getpid(), signal.SIGKILL)
        return label(self, texts, languages)

    TaskLabeller.label = slow_and_fragile
