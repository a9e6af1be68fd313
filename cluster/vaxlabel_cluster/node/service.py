"""Ray and the app on the head. A new Ray knows nothing of the old one's apps, so each start deploys."""

import os
import shlex
import subprocess
import sys
from contextlib import suppress

from vaxlabel_cluster.node.layout import DEPLOY_FILE, STATE

RAY_IS_UP = STATE / "ray-is-up"
RAY_HAS_ENDED = STATE / "ray-has-ended"
_REDEPLOY_AFTER_S = 30


def variables(ray_start: list[str]) -> dict[str, str]:
    return {"NODE_RAY_START": shlex.join(ray_start)}


def run() -> None:
    """Exits when one of Ray's processes dies, so that Supervisor starts afresh."""
    subprocess.run(["ray", "stop", "--force"], check=True)
    ray_start = [*shlex.split(os.environ["NODE_RAY_START"]), "--block"]
    with subprocess.Popen(ray_start, stdout=subprocess.PIPE, text=True) as ray:
        assert ray.stdout
        for line in ray.stdout:
            print(line, end="", flush=True)
            if "will now block" in line:
                RAY_IS_UP.touch()
                _deploy(ray)
    RAY_HAS_ENDED.touch()
    sys.exit(ray.returncode)


def _deploy(ray: "subprocess.Popen[str]") -> None:
    """Keeps trying: GPUs can be sold out, and Hugging Face can be down."""
    while ray.poll() is None and subprocess.call(["vaxlabel", "deploy", DEPLOY_FILE]):
        with suppress(subprocess.TimeoutExpired):
            ray.wait(_REDEPLOY_AFTER_S)
