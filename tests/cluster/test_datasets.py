import random

import pytest

from tests.support.tiny import write_table
from vaxlabel_cluster.training.augment import swap_vaccine
from vaxlabel_cluster.training.corpus import build_corpus, outputs_of, read_tables
from vaxlabel_cluster.training.datasets import text_hash
from vaxlabel_cluster.training.recipe import BUILT_IN, Source, load_recipe
from vaxlabel_cluster.training.search import trial_settings
from vaxlabel_shared.errors import VaxlabelError


def labels_of(path, task="concern", split="train", **source):
    """For each row, the labels that are known."""
    tables = read_tables([Source(file=path, **source)], task, split)
    corpus = build_corpus(tables, outputs_of(tables))
    return [
        {
            " ".join(output): round(float(value), 2)
            for output, value, on in zip(corpus.outputs, *row, strict=True)
            if on
        }
        for row in zip(corpus.targets, corpus.weights, strict=True)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "ID,tweet,labels\n1t,a,rushed pharma\n2t,b,pharma\n3t,c,\n",
        "Text;Concerns\na;Rushed, pharma\nb;pharma\nc;\n",
        "text,label_pharma,label_rushed\na,1,1\nb,1,0\nc,,\n",
    ],
)
def test_concern_layouts_and_rows_without_labels(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    assert labels_of(tmp_path / "a.csv") == [
        {"concerns pharma": 1, "concerns rushed": 1},
        {"concerns pharma": 1, "concerns rushed": 0},
        {},
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Side Effects", "Big Pharma"], [["side effects"], ["big pharma"]]),
        (["rushed pharma", "pharma;country"], [["pharma", "rushed"], ["pharma", "country"]]),
        (["cost", "travel", "travel cost"], [["cost"], ["travel"], ["cost", "travel"]]),
        (["Side effect", "side_effect", "None"], [["side-effect"], ["side-effect"], ["none"]]),
        (["safety", "child safety; cost"], [["safety"], ["child safety", "cost"]]),
        (["rushed", "N/A", "NA", "-"], [["rushed"], [], [], []]),
    ],
)
def test_lists_of_concerns_as_people_type_them(tmp_path, cells, expected):
    file = write_table(tmp_path / "a.csv", [{"text": "a", "labels": cell, "label": "pro"} for cell in cells])
    named = [[name.removeprefix("concerns ") for name, on in row.items() if on] for row in labels_of(file)]
    assert named == expected


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [("b", "rushed cost", "one label or several"), ("#NAME?", "rushed", "took the text for a formula")],
)
def test_a_row_that_cannot_be_trusted_is_refused(tmp_path, text, labels, message):
    rows = [{"text": "a", "labels": "rushed"}, {"text": text, "labels": labels}]
    with pytest.raises(VaxlabelError, match=f"line 3: .*{message}"):
        labels_of(write_table(tmp_path / "a.csv", rows))


def test_a_row_of_zeros_is_none(tmp_path):
    (tmp_path / "a.csv").write_text("text,label_false\na,1\nb,0\nc,\n")
    assert labels_of(tmp_path / "a.csv") == [
        {"concerns false": 1, "concerns none": 0},
        {"concerns false": 0, "concerns none": 1},
        {},
    ]


def test_labels_are_matched_to_a_models_own_spelling_and_its_rare_ones_kept(tmp_path):
    file = write_table(tmp_path / "a.csv", [{"text": "a", "labels": "big_pharma"}])
    tables = read_tables([Source(file=file)], "concern", "train")
    models = [("concerns", "Big Pharma"), ("concerns", "Rare")]
    assert outputs_of(tables, models) == models
    assert build_corpus(tables, models).targets.tolist() == [[1, 0]]


def test_a_writers_id_is_no_emotion(tmp_path):
    file = write_table(
        tmp_path / "a.csv", [{"text": "a", "writer_id": 17, "writer_joy": 2, "reader_joy": "NA"}]
    )
    assert labels_of(file, "emotion") == [{"writer joy": 2}]


def test_a_covid_post_can_become_one_about_another_vaccine():
    text = "The Pfizer COVID-19 vaccine won't stop covid, and Moderna knows it, @pfizer"
    swapped = {swap_vaccine(text, random.Random(seed)) for seed in range(40)}
    assert "The MMR vaccine won't stop measles, and Merck knows it, @pfizer" in swapped
    assert len(swapped) == 6


def test_wrime_as_published_gives_the_split_and_the_unrounded_mean_of_readers(tmp_path):
    ratings = {"Writer_Saddness": 3, "Reader1_Saddness": 1, "Reader2_Saddness": 1, "Reader3_Saddness": 0}
    rows = [
        {"Sentence": "あ", "Train/Dev/Test": split, **ratings, "Avg. Readers_Saddness": 1}
        for split in ("train", "dev", "test", "test")
    ]
    file = write_table(tmp_path / "wrime-ver1.tsv", rows, "\t")
    assert labels_of(file, "emotion") == [{"writer sadness": 3, "reader sadness": 0.67}]
    with pytest.raises(VaxlabelError, match="is a test split"):
        labels_of(write_table(file, rows[2:], "\t"), "emotion")


def test_labels_kept_apart_from_their_texts(tmp_path):
    texts = write_table(tmp_path / "texts.csv", [{"text": "not labelled"}, {"text": "a  post"}])
    labels = write_table(tmp_path / "labels.csv", [{"text_hash": text_hash("a post"), "stance": "pro"}])
    assert labels_of(texts, labels=labels) == [{"stance anti": 0, "stance neutral": 0, "stance pro": 1}]


def test_a_wrong_label_names_its_line(tmp_path):
    file = write_table(tmp_path / "a.csv", [{"text": "a", "stance": "pro"}, {"text": "b", "stance": "agin"}])
    with pytest.raises(VaxlabelError, match="line 3: stance is 'agin'"):
        labels_of(file)


@pytest.mark.parametrize("name", sorted(file.stem for file in BUILT_IN.glob("*.yaml")))
def test_a_recipes_trials_differ_and_start_from_its_own_settings(name):
    recipe = load_recipe(name)
    trials = trial_settings(recipe, 5)
    assert trials[0] == recipe.settings
    assert len(set(trials)) == len(trials) == {"vax-tweet-classifier": 3, "emotion-bert": 1}.get(name, 5)
    assert all(source.labels.is_file() for source in recipe.train + recipe.val if source.labels)
