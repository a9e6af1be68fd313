import os
from pathlib import Path

import pytest
from hypothesis import settings

from vaxlabel_cluster.local_redis import local_redis
from vaxlabel_shared.streams.client import Streams
from vaxlabel_shared.streams.connection import connect
from vaxlabel_shared.streams.keys import Keys

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def outside_contacts(tmp_path_factory):
    """Keeps the tests away from the user's own stack, and their processes off the network."""
    folder = tmp_path_factory.mktemp("environment")
    record = folder / "outside-contacts"
    record.touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("VAXLABEL_", "RAY_"))]:
            patch.delenv(name)
        patch.setenv("VAXLABEL_CACHE_DIR", str(folder / "cache"))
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


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    from tests.support import tiny

    return tiny.save_base(tmp_path_factory.mktemp("base") / "tiny-bert")


def _tiny_model(task, base, tmp_path_factory):
    from tests.support import tiny

    folder = tmp_path_factory.mktemp(task)
    return tiny.train(tiny.recipe(task, base, folder), folder / "model")


@pytest.fixture(scope="session")
def concern_model(tiny_base, tmp_path_factory):
    return _tiny_model("concern", tiny_base, tmp_path_factory)


@pytest.fixture(scope="session")
def emotion_model(tiny_base, tmp_path_factory):
    return _tiny_model("emotion", tiny_base, tmp_path_factory)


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
