"""Where a node keeps things. The cluster files, setup.sh and supervisord.conf name the same paths."""

from pathlib import Path

from vaxlabel_shared.files import staged

STATE = Path.home() / ".vaxlabel"
DEPLOY_FILE = Path.home() / "vaxlabel" / "deploy.yaml"
CLUSTER_FILE = Path.home() / "ray_bootstrap_config.yaml"  # as JSON, from `ray up`


def write_secret(name: str, text: str) -> None:
    with staged(STATE / name) as staging:
        staging.touch(mode=0o600)
        staging.write_text(text)
