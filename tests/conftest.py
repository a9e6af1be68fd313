import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from vaxlabel_cluster.local_redis import local_redis
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys

# Tests run two at a time, and OpenMP's threads would spin while they wait for a core.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """Tiny models and their conversions, for all workers. TEST_MODELS_DIR keeps them between runs."""
    own = tmp_path_factory.getbasetemp()
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = Path(os.environ.get("TEST_MODELS_DIR") or run / "models")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def outside_contacts(tmp_path_factory, common_folder):
    """Keeps the tests away from the user's own stack, and their processes off the network."""
    folder = tmp_path_factory.mktemp("environment")
    record = folder / "outside-contacts"
    record.touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("VAXLABEL_", "RAY_"))]:
            patch.delenv(name)
        patch.setenv("VAXLABEL_CACHE_DIR", str(common_folder / "cache"))
        patch.setenv("VAXLABEL_STATE_DIR", str(folder / "state"))
        patch.setenv("OUTSIDE_CONTACTS_FILE", str(record))
        patch.setenv("PYTHONPATH", str(Path(__file__).parent / "support" / "guard"), prepend=os.pathsep)
        patch.delenv("CI", raising=False)  # some libraries stay quiet only there
        yield record


@pytest.fixture(autouse=True)
def _nothing_reached_outside(outside_contacts):
    yield
    contacts = outside_contacts.read_text()
    outside_contacts.write_text("")
    assert not contacts


@pytest.fixture
def on_torch(monkeypatch):
    """For tests of a new model, where converting it would take most of the time."""
    monkeypatch.setenv("VAXLABEL_ENGINE", "torch")


def _built_once(folder, build):
    with FileLock(folder.with_suffix(".lock")):
        if not (done := folder.with_suffix(".done")).exists():
            folder.mkdir(exist_ok=True)
            from tests.support import tiny

            build(tiny)
            done.touch()
    return folder


@pytest.fixture(scope="session")
def tiny_base(common_folder):
    folder = common_folder / "base"
    return _built_once(folder, lambda tiny: tiny.save_base(folder / "tiny-bert")) / "tiny-bert"


def _tiny_model(task, base, folder):
    return (
        _built_once(folder, lambda tiny: tiny.train(tiny.recipe(task, base, folder), folder / "model"))
        / "model"
    )


@pytest.fixture(scope="session")
def concern_model(tiny_base, common_folder):
    return _tiny_model("concern", tiny_base, common_folder / "concern")


@pytest.fixture(scope="session")
def emotion_model(tiny_base, common_folder):
    return _tiny_model("emotion", tiny_base, common_folder / "emotion")


@pytest.fixture(scope="session")
def tiny_models(concern_model, emotion_model):
    """As command-line options."""
    return ["--concern-model", concern_model, "--emotion-model", emotion_model]


@pytest.fixture
def redis_url(tmp_path):
    with local_redis(tmp_path / "redis", 0) as url:
        yield url


@pytest.fixture
def streams(redis_url):
    with connect(redis_url) as redis:
        yield Streams(redis, Keys("vaxlabel"))
