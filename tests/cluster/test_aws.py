"""cluster.yaml against Ray's schema and a mock EC2 on loopback. No machine starts, and no SSH is tried."""

import os
from types import SimpleNamespace

import boto3
import pytest
import yaml

from tests.support.processes import ROOT
from vaxlabel_cluster.node.aws_image import pin_workers_image


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


@pytest.fixture
def ec2(monkeypatch, tmp_path):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "HOME": tmp_path,  # Ray saves a new SSH key there
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
        "MOTO_IAM_LOAD_MANAGED_POLICIES": "true",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, str(value))
    yield boto3.resource("ec2", region_name=read("cluster.yaml")["provider"]["region"])
    server.stop()


def test_ray_launches_a_head_and_a_gpu_worker_with_only_ssh_open(ec2, monkeypatch):
    from ray.autoscaler._private.aws import config as aws
    from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
    from ray.autoscaler._private.commands import _bootstrap_config

    monkeypatch.setattr(aws, "time", SimpleNamespace(sleep=lambda _: None))  # it waits 30 s for IAM
    cluster = _bootstrap_config(read("cluster.yaml"), no_config_cache=True)  # checks the schema too
    provider = AWSNodeProvider(cluster["provider"], cluster["cluster_name"])
    head_type, worker_type = (cluster["available_node_types"][name] for name in ("head", "gpu_worker"))

    def launch(kind, machine):
        [instance_id] = provider.create_node(machine, {"ray-node-type": kind, "ray-launch-config": kind}, 1)
        return ec2.Instance(instance_id)

    image = ec2.register_image(Name="what EC2, unlike the mock, would resolve the alias to").id
    head = launch("head", head_type["node_config"] | cluster["head_node"] | {"ImageId": image})
    pin_workers_image(cluster, head.id)
    worker = launch("worker", worker_type["node_config"])

    assert (worker.instance_type, worker.image_id) == ("g4dn.xlarge", image)
    assert head.iam_instance_profile
    assert not worker.iam_instance_profile
    assert all(volume.encrypted for each in (head, worker) for volume in each.volumes.all())
    assert head_type["resources"]["CPU"] == worker_type["min_workers"] == 0
    most_workers = min(cluster["max_workers"], worker_type["max_workers"])
    assert head_type["resources"]["vaxlabel_max_gpus"] == most_workers * worker_type["resources"]["GPU"]

    [group_id] = {group["GroupId"] for each in (head, worker) for group in each.security_groups}
    rules = ec2.SecurityGroup(group_id).ip_permissions
    from_outside = [rule for rule in rules if rule["IpRanges"] or rule["Ipv6Ranges"] or rule["PrefixListIds"]]
    assert [(rule["IpProtocol"], rule["FromPort"], rule["ToPort"]) for rule in from_outside] == [
        ("tcp", 22, 22)
    ]
    assert {pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]} == {group_id}

    provider.terminate_nodes([head.id])  # as `ray down` does
    assert ec2.Instance(head.id).state["Name"] == "stopped"


def test_aws_nodes_are_set_up_like_the_machines_that_are_really_run():
    from ray.autoscaler._private.util import prepare_config

    aws, machines = (prepare_config(read(name)) for name in ("cluster.yaml", "cluster/machines.yaml"))
    commands = [f"{role}_{step}_commands" for role in ("head", "worker") for step in ("setup", "start_ray")]
    same = ["auth_mode", "file_mounts", "cluster_synced_files", *commands]
    assert {key: aws[key] for key in same} == {key: machines[key] for key in same}
