"""`vaxlabel deploy`"""

from pathlib import Path
from typing import Annotated

import typer


def deploy(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)] = Path("deploy.yaml"),
    check: Annotated[bool, typer.Option("--check", help="Only check the file.")] = False,
) -> None:
    """Check a deploy.yaml, send it to the Ray cluster on this machine, and wait until it runs."""
    from vaxlabel_workers.serve.deploy_file import check_deploy_file
    from vaxlabel_workers.serve.deploying import deploy_and_wait

    config = check_deploy_file(file)
    if check:
        print(f"{file} is valid.")
        return
    print(f"Running: {', '.join(deploy_and_wait(config))}")
