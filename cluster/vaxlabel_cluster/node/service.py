"""Ray and the app on the head. A new Ray knows nothing of the old one's apps, so each start deploys."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterable
from threading import Thread

from vaxlabel_cluster.node.layout import DEPLOY_FILE, STATE

RAY_IS_UP = STATE / "ray-is-up"
RAY_HAS_ENDED = STATE / "ray-has-ended"
_REDEPLOY_AFTER_S = 30
_LAST_WORDS_S = 2


def variables(ray_start: list[str]) -> dict[str, str]:
    return {"NODE_RAY_START": shlex.join(ray_start)}


def run() -> None:
    """Ends when one of Ray's processes dies, so that Supervisor starts afresh."""
    subprocess.run(["ray", "stop", "--force"], check=True)
    ray_start = [*shlex.split(os.environ["NODE_RAY_START"]), "--block"]
    ray = subprocess.Popen(ray_start, stdout=subprocess.PIPE, text=True)
    relay = Thread(target=_relay_and_deploy, args=(ray.stdout,), daemon=True)
    relay.start()
    ray.wait()
    relay.join(_LAST_WORDS_S)
    RAY_HAS_ENDED.touch()
    # Supervisor gave us a process group. A deploy in it would wait many minutes for the dead Ray.
    os.killpg(os.getpid(), signal.SIGKILL)


def _relay_and_deploy(ray_output: Iterable[str]) -> None:
    for line in ray_output:
        print(line, end="", flush=True)
        if "will now block" in line:
            RAY_IS_UP.touch()
            Thread(target=_deploy, daemon=True).start()


def _deploy() -> None:
    """Keeps trying: GPUs can be sold out, and Hugging Face can be down."""
    while subprocess.call(["vaxlabel", "deploy", DEPLOY_FILE]):
        time.sleep(_REDEPLOY_AFTER_S)
