"""`vaxlabel label` and `Labeler`."""

import csv
import json
import subprocess
import sys

import pytest
import transformers

from tests.support import tiny
from tests.support.processes import json_lines, vaxlabel
from vaxlabel import Labeler, Result, VaxlabelError

POSTS = [
    {"id": "1", "text": "they say that this vaccine was untested", "created_at": "2021-03-25", "wave": 2},
    {"id": "2", "text": "we think that the vaccine is wonderful"},
    {"id": "3", "text": "あのはがでと、こわい"},
    {"id": "4", "text": "Je ne veux pas de ce vaccin, il a été fait trop vite"},
]
LINES = "\n".join(map(json.dumps, POSTS))


@pytest.fixture(scope="module")
def labeler(concern_model, emotion_model):
    return Labeler(concern_model=concern_model, emotion_model=emotion_model)


def test_each_post_gets_the_models_that_cover_its_language(labeler):
    hesitant, keen, japanese, french = labeler.label(POSTS)
    assert (hesitant.stance, hesitant.concerns, hesitant.meta) == ("anti", ["rushed"], {"wave": 2})
    assert hesitant.models["concern"].startswith("tiny-concern@")
    assert (keen.stance, keen.concerns) == ("pro", [])
    assert (japanese.lang, japanese.stance, japanese.concerns) == ("ja", None, None)
    assert japanese.emotions["writer"]["fear"] > 2 > 1 > japanese.emotions["writer"]["joy"]
    assert (french.emotions, french.models) == (None, {"concern": None, "emotion": None})


def test_the_end_of_a_long_post_is_read(labeler):
    assert (
        "pharma"
        in labeler.label("we think the vaccine is available " * 50 + "and they say " * 12 + "greedy").concerns
    )


def test_a_bad_post_is_named(labeler):
    with pytest.raises(VaxlabelError, match="post 1: text: is empty"):
        labeler.label(["fine", ""])


def test_the_command_agrees_with_python(labeler, tiny_models):
    results = json_lines(vaxlabel("label", "-", *tiny_models, input=LINES).stdout)
    assert [Result(**each) for each in results] == labeler.label(POSTS)
    assert list(results[0]) == list(Result.model_fields)


def test_csv_without_the_gate_and_with_one_model(tiny_models, tmp_path):
    vaxlabel(
        "label", "-", "-o", tmp_path / "out.csv", "--no-gate", "--only", "concern", *tiny_models, input=LINES
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [bool(row["concerns"]) for row in rows] == [True, True, False, False]
    assert not any(row["emotion_model"] for row in rows)


def test_an_aisome_submission(tiny_models, tmp_path):
    file = tiny.write_table(tmp_path / "test.csv", [{"ID": "1t", "tweet": POSTS[0]["text"]}])
    assert vaxlabel("label", file, "--format", "aisome", *tiny_models).stdout == "id,preds\n1t,rushed\n"


def test_broken_rows_and_files_show_in_the_exit_status_and_the_rest_are_labelled(tiny_models, tmp_path):
    (tmp_path / "a.csv").write_text("no,posts\n")
    (tmp_path / "b.txt").write_text("off topic\nmy vaccine\n")
    sampling = ["--vaccine-keywords", "--keyword", "other, こわい"]
    done = vaxlabel("label", "-", tmp_path, *sampling, *tiny_models, input="not json\n" + LINES, expect=1)
    assert all(each in done.stderr for each in ("standard input, line 1: ", "a.csv: ", "in the sample: 1"))
    assert [each["id"] for each in json_lines(done.stdout)] == ["1", "2", "3", "4", None]


def test_push_takes_the_same_files_and_options(streams, redis_url, tmp_path, monkeypatch):
    monkeypatch.setenv("VAXLABEL_REDIS_URL", redis_url)
    (folder := tmp_path / "exports").mkdir()
    table = "Survey\r\nID;Date;Text\r\n1.37E+18;25.03.2021;I won’t vaccinate\r\n2;;off topic\r\n3;;\r\n"
    (folder / "a.csv").write_bytes(table.encode("cp1252"))
    (folder / "tweets.js").write_text(
        'window.YTD.tweets.part0 = [{"tweet": {"id": "4", "full_text": "vax"}}]'
    )
    assert "a.csv, line 5: " in vaxlabel("push", folder, "--vaccine-keywords", expect=1).stderr
    entries = streams.redis.xrange(streams.keys.tweets)
    sent = [post for _, fields in entries for post in json.loads(fields[b"batch"])]
    assert [(post.get("id"), post["text"], post.get("created_at")) for post in sent] == [
        (None, "I won’t vaccinate", "2021-03-25"),
        ("4", "vax", None),
    ]


def test_a_run_that_labels_nothing_keeps_the_earlier_results(tiny_models, tmp_path):
    (output := tmp_path / "out.jsonl").write_text("earlier")
    done = vaxlabel("label", "-", "-o", output, *tiny_models, input="not json", expect=2)
    assert "no row could be used" in done.stderr
    assert output.read_text() == "earlier"


def test_the_input_is_never_overwritten(tmp_path):
    (file := tmp_path / "posts.jsonl").write_text(LINES)
    vaxlabel("label", tmp_path, "-o", file, expect=2)
    assert file.read_text() == LINES


@pytest.mark.usefixtures("on_torch")
def test_a_transformers_checkpoint_is_a_model_without_a_gate(tmp_path):
    labels = dict(enumerate(["cost", "needles"]))
    folder = tiny.save_base(tmp_path / "plain", transformers.BertForSequenceClassification, id2label=labels)
    result = Labeler(only="concern", concern_model=folder).label(POSTS[1])
    assert (result.stance, list(result.concern_scores)) == (None, ["cost", "needles"])
    assert result.concerns


def test_a_mecab_checkpoint_takes_over_japanese_only(emotion_model, tmp_path):
    folder = tiny.save_base(
        tmp_path / "ja", transformers.BertForSequenceClassification, mecab=True, num_labels=16
    )
    labeler = Labeler(only="emotion", emotion_model={"ja": folder, "en": emotion_model})
    assert [each.models["emotion"].split("@")[0] for each in labeler.label(POSTS[1:3])] == [
        "tiny-emotion",
        "ja",
    ]


def test_help_loads_nothing_heavy():
    probe = "import sys, vaxlabel.cli.main; print({'numpy', 'pydantic', 'ray', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"
