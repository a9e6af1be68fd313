"""The parts of a model replica that need no Ray."""

import asyncio
import shutil
import threading

import pytest

from vaxlabel_workers.labelling.labeller import TaskLabeller
from vaxlabel_workers.labelling.options import LabelOptions
from vaxlabel_workers.models.folder import open_model
from vaxlabel_workers.serve.batch_queue import BatchQueue
from vaxlabel_workers.serve.watched_models import WatchedModels


def watch(folder):
    return WatchedModels(folder, lambda: TaskLabeller("concern", LabelOptions(concern_model=folder), "cpu"))


def model_in_results(models):
    return models.labeller.label(["this was untested"], ["en"])[0].model


def copy_with_other_weights(source, folder):
    heads = shutil.copytree(source, folder) / "heads.safetensors"
    content = bytearray(heads.read_bytes())
    content[-4] ^= 1
    heads.write_bytes(content)
    return folder


@pytest.mark.usefixtures("on_torch")
@pytest.mark.parametrize("by_link", [False, True])
def test_new_weights_at_the_same_path_are_taken_up_once_they_lie_still(concern_model, tmp_path, by_link):
    path, new = tmp_path / "model", copy_with_other_weights(concern_model, tmp_path / "new")
    path.symlink_to(concern_model) if by_link else shutil.copytree(concern_model, path)
    models = watch(path)
    path.unlink() if by_link else shutil.rmtree(path)
    models.refresh()
    models.refresh()
    path.symlink_to(new) if by_link else shutil.copytree(new, path)
    models.refresh()
    assert model_in_results(models) == open_model(concern_model, "concern").identity
    models.refresh()
    assert model_in_results(models) == open_model(new, "concern").identity
    assert open_model(new, "concern").identity != open_model(concern_model, "concern").identity


@pytest.mark.usefixtures("on_torch")
def test_broken_weights_leave_the_old_model_at_work(concern_model, tmp_path):
    path = shutil.copytree(concern_model, tmp_path / "model")
    models = watch(path)
    (path / "heads.safetensors").write_bytes(b"cut short")
    models.refresh()
    models.refresh()
    assert models.failure
    assert model_in_results(models) == open_model(concern_model, "concern").identity
    shutil.copy(concern_model / "heads.safetensors", path)
    models.refresh()
    models.refresh()
    assert not models.failure


def test_a_lone_post_skips_the_queue_and_a_failure_stays_with_its_batch():
    async def run():
        queue, order, busy = BatchQueue(), [], threading.Event()
        big = ["post"] * 10_000
        batches = [
            asyncio.create_task(queue.run(work, texts))
            for work, texts in [
                (busy.wait, []),
                (lambda: order.append("big"), big),
                (lambda: 1 / 0, big),
                (lambda: order.append("lone"), ["post"]),
            ]
        ]
        await asyncio.sleep(0)
        busy.set()
        return order, await asyncio.gather(*batches, return_exceptions=True)

    order, outcomes = asyncio.run(run())
    assert order == ["lone", "big"]
    assert [isinstance(each, ZeroDivisionError) for each in outcomes] == [False, False, True, False]
