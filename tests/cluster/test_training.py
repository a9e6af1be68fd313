"""`vaxlabel train` and `evaluate`, through real Ray Tune and Ray Train."""

import json
import shutil
from contextlib import suppress

import numpy as np
import pytest
import torch
import yaml
from safetensors.numpy import load_file, save_file

from tests.support import tiny
from tests.support.processes import eventually, in_background, kill_family, vaxlabel
from vaxlabel import Labeler
from vaxlabel_cluster.training import trainer
from vaxlabel_cluster.training.baselines import emotion_baselines
from vaxlabel_cluster.training.capacity import allocate
from vaxlabel_cluster.training.corpus import build_corpus, read_tables
from vaxlabel_cluster.training.overrides import Overrides
from vaxlabel_cluster.training.plan import distilled, make_plan
from vaxlabel_cluster.training.recipe import Source, load_recipe
from vaxlabel_cluster.training.search import trial_settings
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.engine.engine import Engine
from vaxlabel_workers.models.folder import open_model

pytestmark = pytest.mark.usefixtures("on_torch")

TEXTS = [row["text"] for row in tiny.concern_rows(50, seed=9)]
GREEDY = "today they say and think that this was greedy"


def recipe_file(recipe, folder):
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    return folder / "recipe.yaml"


def raw_outputs(model):
    return Engine(open_model(model, "concern"), "cpu").predict(TEXTS).rows


def test_two_workers_train_the_same_model_as_one(tiny_base, tmp_path):
    recipe = tiny.recipe("concern", tiny_base, tmp_path, epochs=2, batch_size=31)
    vaxlabel(
        "train",
        "concern",
        "--recipe",
        recipe_file(recipe, tmp_path),
        "--workers",
        2,
        "--device",
        "cpu",
        "-o",
        tmp_path / "two",
    )
    alone = raw_outputs(tiny.train(recipe, tmp_path / "one"))
    assert alone.std(axis=0).mean() > 0.2
    np.testing.assert_allclose(raw_outputs(tmp_path / "two"), alone, atol=0.02)
    assert "| macro-F1 |" in (tmp_path / "two" / "README.md").read_text()


def test_a_killed_sweep_resumes_from_its_checkpoints(tiny_base, tmp_path):
    recipe = tiny.recipe("concern", tiny_base, tmp_path).model_copy(
        update={"search": {"learning_rate": [1e-7]}}
    )
    storage = tmp_path / "storage"
    command = (
        "train",
        "concern",
        "--recipe",
        recipe_file(recipe, tmp_path),
        "--trials",
        2,
        "--device",
        "cpu",
        "--storage",
        storage,
        "-o",
        tmp_path / "model",
    )

    def checkpoints():
        return sorted(storage.glob("*/trial-0/checkpoint_*/trainer.pt"))

    def recorded():
        """Ray Train resumes only from a checkpoint that it has listed."""
        lists = storage.glob("*/trial-0/checkpoint_manager_snapshot.json")
        return any("checkpoint_dir_name" in file.read_text() for file in lists)

    with in_background("vaxlabel", *command, log=tmp_path / "log") as job:
        eventually(lambda: recorded() and list(storage.glob("*/sweep/experiment_state*")), job)
        kill_family(job)
    assert not (tmp_path / "model").exists()
    for checkpoint in checkpoints():
        with suppress(RuntimeError, EOFError, OSError):  # killed while it was being written
            # A mark that training keeps, since softmax ignores it. A trial begun anew would lack it.
            state = torch.load(checkpoint)
            state["weights"]["heads.output.bias"][-3:] += 20
            torch.save(state, checkpoint)
    log = vaxlabel(*command).stderr
    assert "Resuming the sweep" in log
    assert "Trial 1 finished" in log
    assert "Trial 2 was stopped early" in log
    uninterrupted = raw_outputs(tiny.train(recipe, tmp_path / "uninterrupted"))
    difference = raw_outputs(tmp_path / "model") - uninterrupted
    np.testing.assert_allclose(difference[:, :-3], 0, atol=0.1)
    np.testing.assert_allclose(difference[:, -3:], 20, atol=0.5)


def test_mixed_precision_learns(tiny_base, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_half_precision", lambda device: torch.bfloat16)
    model = tiny.train(tiny.recipe("concern", tiny_base, tmp_path, mixed_precision=True), tmp_path / "model")
    assert Labeler(only="concern", concern_model=model).label(GREEDY).concerns == ["pharma"]


def test_a_sweep_is_not_resumed_under_another_teacher(tiny_base, concern_model, tmp_path):
    teacher = shutil.copytree(concern_model, tmp_path / "teacher")
    recipe = Overrides("student", teacher=str(teacher)).applied_to(
        tiny.recipe("concern", tiny_base, tmp_path)
    )
    before = make_plan(recipe).fingerprint()
    assert make_plan(recipe).fingerprint() == before
    heads = load_file(teacher / "heads.safetensors")
    save_file({name: -weights for name, weights in heads.items()}, teacher / "heads.safetensors")
    assert make_plan(recipe).fingerprint() != before


def test_unlabelled_posts_add_no_language(tiny_base, tmp_path):
    recipe = tiny.recipe("concern", tiny_base, tmp_path).model_copy(update={"languages": ()})
    japanese = tiny.write_table(tmp_path / "ja.csv", [{"text": "ワクチンがこわい", "concerns": ""}] * 100)
    recipe = Overrides("model", [recipe.train[0].file, japanese]).applied_to(recipe)
    assert make_plan(recipe).spec.languages == ("en",)


def test_a_request_that_can_never_be_scheduled_is_refused():
    assert allocate([{"CPU": 4, "GPU": 2}] * 2, 2, 8, "auto").concurrent_trials == 2
    with pytest.raises(VaxlabelError, match="at most 2"):
        allocate([{"CPU": 2}], 3, 1, "auto")
    with pytest.raises(VaxlabelError, match="GPU each"):
        allocate([{"CPU": 64}], 1, 1, "gpu")


def test_a_teacher_labels_the_unlabelled_posts(tiny_base, concern_model, tmp_path):
    extra = tiny.write_table(tmp_path / "extra.csv", [{"text": GREEDY}])
    overrides = Overrides("student", teacher=str(concern_model), unlabelled=[extra])
    corpus = distilled(make_plan(overrides.applied_to(tiny.recipe("concern", tiny_base, tmp_path)))).train
    taught = corpus.targets[corpus.texts.index(GREEDY)] * corpus.weights[corpus.texts.index(GREEDY)]
    assert [output for output, value in zip(corpus.outputs, taught, strict=True) if value > 0.5] == [
        ("concerns", "pharma"),
        ("stance", "anti"),
    ]


def test_training_starts_from_a_model_whatever_its_own_labels(tiny_base, concern_model, tmp_path):
    rows = [row for row in tiny.concern_rows(60, seed=3) if row["concerns"] != "pharma"]
    rows.append({"text": "they say this was late", "stance": "anti", "concerns": "delay"})
    table = tiny.write_table(tmp_path / "corrected.csv", rows)
    check = tiny.write_table(tmp_path / "check.csv", [{"text": "harmful", "concerns": "side-effect"}])
    unmoved = ["learning_rate=1e-9", "epochs=1"]
    recipe = Overrides("further", [table], [check], start_from=str(concern_model), settings=unmoved)
    recipe = recipe.applied_to(load_recipe("concern").model_copy(update={"languages": ("en",)}))
    assert {each.adapter_rank for each in trial_settings(make_plan(recipe).recipe, 8)} == {8}
    further = tiny.train(recipe, tmp_path / "further")
    before, after = (
        dict(zip(open_model(model, "concern").spec.outputs, raw_outputs(model).T, strict=True))
        for model in (concern_model, further)
    )
    assert after.keys() ^ before.keys() == {("concerns", "pharma"), ("concerns", "delay")}
    for output in after.keys() & before.keys():
        np.testing.assert_allclose(after[output], before[output], atol=0.01)


def test_a_model_to_start_from_allows_no_other_base():
    with pytest.raises(VaxlabelError, match="not both"):
        Overrides("model", base="other", start_from="concern-fast").applied_to(load_recipe("concern"))


def test_a_table_that_label_wrote_can_be_trained_on(tiny_base, concern_model, tmp_path):
    own = tiny.recipe("concern", tiny_base, tmp_path)
    vaxlabel(
        "label",
        own.train[0].file,
        "--only",
        "concern",
        "--lang",
        "en",
        "--concern-model",
        concern_model,
        "-o",
        tmp_path / "out.csv",
    )
    again = Overrides("again", [tmp_path / "out.csv"]).applied_to(own)
    assert make_plan(again).spec.heads == make_plan(own).spec.heads


@pytest.mark.parametrize(
    ("name", "text"),
    [("vax-tweet-classifier", "they say this was harmful"), ("emotion-bert", "あのはがでと、こわい")],
)
def test_the_papers_recipes_learn_on_a_tiny_base(name, text, tmp_path):
    paper = load_recipe(name)
    base = tiny.save_base(tmp_path / "base", mecab=paper.task == "emotion")
    data = tiny.recipe(paper.task, base, tmp_path)
    settings = ["learning_rate=0.003", "epochs=25"]
    recipe = Overrides(
        name, [data.train[0].file], [data.val[0].file], str(base), settings=settings
    ).applied_to(paper)
    model = tiny.train(recipe, tmp_path / "model")
    result = Labeler(only=paper.task, **{f"{paper.task}_model": model}).label(text)
    assert (
        result.concerns == ["side-effect"]
        if paper.task == "concern"
        else result.emotions["reader"]["fear"] > 1.5
    )


@pytest.mark.parametrize(
    ("task", "score", "baselines"),
    [
        ("concern", "macro-F1", ["naive Bayes", "logistic regression", "linear SVM"]),
        ("emotion", "Pearson", ["bag of words", "fastText SVR"]),
    ],
)
def test_evaluate_scores_the_model_and_the_baselines(task, score, baselines, request, tiny_base, tmp_path):
    data = tiny.recipe(task, tiny_base, tmp_path)
    model = request.getfixturevalue(f"{task}_model")
    done = vaxlabel(
        "evaluate", task, data.val[0].file, "--model", model, "--baselines", data.train[0].file, "--json"
    )
    scores = json.loads(done.stdout)["scores"]
    assert list(scores)[1:] == baselines
    for each in scores.values():
        assert 0.5 < each[score]["low"] <= each[score]["value"] <= each[score]["high"] <= 1


def test_the_fasttext_baseline_uses_the_vectors_that_it_is_given(tmp_path):
    rows = [{"text": "glad", "joy": 3}, {"text": "dull", "joy": 0}] * 10
    unseen = [{"text": "merry", "joy": 3}, {"text": "drab", "joy": 0}]
    (tmp_path / "words.vec").write_text("4 2\nglad 1 0\nmerry 1 0\ndull 0 1\ndrab 0 1\n")
    files = (tiny.write_table(tmp_path / f"{len(each)}.csv", each) for each in (rows, unseen))
    train, test = (
        build_corpus(read_tables([Source(file=file)], "emotion", "train"), [("reader", "joy")])
        for file in files
    )
    scorer = dict(emotion_baselines(train, test, tmp_path / "words.vec"))["fastText SVR"]
    assert scorer(np.arange(2))["MSE"] < 0.1
