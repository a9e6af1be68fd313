import pytest

from tests.support.tiny import write_table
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
