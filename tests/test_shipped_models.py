"""The real models, as a newcomer meets them. Their bases are downloaded if they are not cached."""

import re
import subprocess
import sys

import numpy as np
import pytest

from tests.support.processes import PATIENCE_S, ROOT, json_lines
from vaxlabel import Labeler
from vaxlabel_shared.labels import CONCERNS
from vaxlabel_workers.models.folder import open_model, shipped_model
from vaxlabel_workers.models.measured import measured

POSTS = json_lines((ROOT / "examples" / "posts.jsonl").read_text(encoding="utf-8"))
SHIPPED = [("concern", "fast"), ("concern", "best"), ("emotion", "fast")]


@pytest.fixture(scope="module", autouse=True)
def _downloaded():
    """Here, since the processes that tests start may not reach the hub."""
    for task, quality in SHIPPED:
        open_model(shipped_model(task, quality), task).base_folder()


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, encoding="utf-8", timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_shows_a_row_for_each_post(monkeypatch):
    monkeypatch.setenv("COLUMNS", "250")
    table = python(ROOT / "examples" / "demo.py")
    assert all(post["text"] in table for post in POSTS)
    assert re.search(r"guinea pig.*│ en +│ anti +│ rushed", table)
    assert re.search(r"眠れない.*│ ja +│ - +│ - +│ fear", table)


def test_the_readmes_example_prints_what_it_says():
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    assert python("-c", example) == example.rpartition("# ")[2]


@pytest.mark.usefixtures("on_torch")
@pytest.mark.parametrize("quality", ["fast", "best"])
def test_only_the_hesitant_posts_get_concerns(quality):
    results = Labeler(only="concern", quality=quality).label(POSTS[:7])
    assert [each.stance for each in results] == ["anti"] * 4 + ["pro", "neutral", "neutral"]
    for result, concern in zip(results, ["rushed", "side-effect", "mandatory", "pharma"], strict=False):
        assert concern in result.concerns
    assert tuple(results[0].concern_scores) == CONCERNS


def test_int8_stays_close_to_fp32(monkeypatch):
    def scores(engine):
        monkeypatch.setenv("VAXLABEL_ENGINE", engine)
        return np.array(
            [list(each.concern_scores.values()) for each in Labeler(only="concern").label(POSTS[:7])]
        )

    assert 0 < np.abs(scores("auto") - scores("torch")).mean() < 0.02


def test_they_are_small_and_their_cards_state_their_terms():
    folders = [shipped_model(*each) for each in SHIPPED]
    assert sum(file.stat().st_size for folder in folders for file in folder.rglob("*")) < 35e6
    cards = [(folder / "README.md").read_text(encoding="utf-8") for folder in folders]
    assert all(
        terms in card for terms, card in zip(["GPL-3.0", "GPL-3.0", "non-commercial"], cards, strict=True)
    )


@pytest.mark.parametrize(("task", "quality"), SHIPPED)
def test_the_published_scores_are_of_these_very_weights(task, quality):
    assert measured(open_model(shipped_model(task, quality), task).identity)
