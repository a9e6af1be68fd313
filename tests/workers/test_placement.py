import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaxlabel_workers.serve.config import DeployArgs
from vaxlabel_workers.serve.placement import place_models
from vaxlabel_workers.serve.scaling import BATCHES_PER_REPLICA, replicas_for

HALF_A_GPU = {"num_cpus": 0, "num_gpus": 0.5}


@pytest.mark.parametrize(
    ("args", "nodes", "room", "options"),
    [
        ({}, [{"CPU": 1}], 1, {"num_cpus": 0.5}),
        ({}, [{"CPU": 2}], 1, {"num_cpus": 1}),
        ({}, [{"CPU": 4}], 2, {"num_cpus": 1}),
        ({}, [{"CPU": 8}, {"CPU": 16}], 6, {"num_cpus": 2}),
        ({}, [{"CPU": 96}], 6, {"num_cpus": 8}),
        ({"only": "concern"}, [{"CPU": 8}], 2, {"num_cpus": 4}),
        ({}, [{"vaxlabel_max_cpus": 16}], 8, {"num_cpus": 1}),
        ({}, [{"CPU": 2}, {"CPU": 8, "GPU": 4}], 4, HALF_A_GPU),
        ({}, [{"CPU": 4, "vaxlabel_max_gpus": 3}], 3, HALF_A_GPU),
        ({}, [{"vaxlabel_max_gpus": 3}, {"GPU": 1}], 3, HALF_A_GPU),
        ({}, [{"vaxlabel_max_gpus": 1}, {"GPU": 2}], 2, HALF_A_GPU),
        ({"gpu_share": 0.4}, [{"GPU": 4}], 4, {"num_cpus": 0, "num_gpus": 0.4}),
        ({"device": "cpu"}, [{"CPU": 8, "GPU": 1}], 2, {"num_cpus": 2}),
        ({"device": "gpu"}, [{"CPU": 2}], 1, HALF_A_GPU),
    ],
)
def test_replicas_fit_the_cluster(args, nodes, room, options):
    placement = place_models(DeployArgs(**args), nodes)
    assert (placement.room(nodes), placement.actor_options) == (room, options)


@given(st.lists(st.integers(1, 256), min_size=1, max_size=5), st.sampled_from([None, "concern"]))
def test_no_replica_is_asked_for_that_cannot_be_placed(cores, only):
    args, nodes = DeployArgs(only=only), [{"CPU": each} for each in cores]
    placement = place_models(args, nodes)
    assert placement.room(nodes) * len(args.tasks) <= sum(each // placement.amount for each in cores)
    assert all(1 <= placement.threads(each) <= each for each in cores)


@given(st.integers(1, 100))
def test_a_full_window_adds_replicas_and_an_idle_spell_removes_them(replicas):
    assert replicas_for(0.75 * BATCHES_PER_REPLICA * replicas, replicas) > replicas
    assert replicas_for(0, replicas) == 1


@given(st.floats(0, 200), st.integers(1, 100))
def test_a_steady_load_settles_at_once(batches, replicas):
    settled = replicas_for(batches, replicas)
    assert replicas_for(batches, settled) == settled
