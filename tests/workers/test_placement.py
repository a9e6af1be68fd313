import pytest
from pydantic import ValidationError

from vaxlabel_workers.serve.config import DeployArgs, place_models


@pytest.mark.parametrize(
    ("args", "nodes", "replicas", "options"),
    [
        ({}, [{"CPU": 2}], 1, {"num_cpus": 1}),
        ({}, [{"CPU": 1}], 1, {"num_cpus": 0.5}),
        ({"replicas": 3}, [{"CPU": 2}], 3, {"num_cpus": 0.33}),
        ({}, [{"CPU": 8}, {"CPU": 8}], 2, {"num_cpus": 4}),
        ({}, [{"CPU": 2}, {"CPU": 8, "GPU": 4}], 4, {"num_cpus": 0, "num_gpus": 0.5}),
        ({"device": "cpu"}, [{"CPU": 8, "GPU": 1}], 1, {"num_cpus": 4}),
        ({"device": "gpu"}, [{"CPU": 2}], 1, {"num_cpus": 0, "num_gpus": 0.5}),
    ],
)
def test_replicas_fit_the_cluster(args, nodes, replicas, options):
    placement = place_models(DeployArgs(**args), nodes)
    assert (placement.replicas, placement.actor_options) == (replicas, options)


def test_a_misspelt_setting_is_an_error():
    with pytest.raises(ValidationError, match="replica"):
        DeployArgs(replica=2)
