"""Gives AWS workers the image that the head runs."""

from typing import Any


def pin_workers_image(cluster: dict[str, Any], head_id: str) -> None:
    """Replaces the head's `resolve:ssm:` alias, wherever it is used, with the id that it stood for.

    The role that Ray gives the head may not read such aliases. And they move on to new images, while Ray
    needs the very same Python on every node.
    """
    machines = {name: each["node_config"] for name, each in cluster["available_node_types"].items()}
    alias = machines[cluster["head_node_type"]].get("ImageId", "")
    if not alias.startswith("resolve:ssm:"):
        return
    import boto3

    image = boto3.resource("ec2", region_name=cluster["provider"]["region"]).Instance(head_id).image_id
    for machine in machines.values():
        if machine.get("ImageId") == alias:
            machine["ImageId"] = image
