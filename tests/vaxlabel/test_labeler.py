"""What `Labeler` takes and gives: lists, lazy sources and data frames."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.support.examples import run_examples
from vaxlabel import Labeler, VaxlabelError
from vaxlabel_workers.labelling import options, pipeline

HESITANT = "they say that this vaccine was untested"
KEEN = "we think that the vaccine is wonderful"
FRENCH = "Je ne veux pas de ce vaccin, il a été fait trop vite"
COLUMNS = {
    "Tweet": [HESITANT, None, KEEN, " ", FRENCH],
    "id": [1370000000000000001, 2, 3, 4, 5],
    "date": ["03/04/2021"] * 5,
    "stance": ["mine"] * 5,
}


@pytest.fixture(scope="module")
def labeler(concern_model, emotion_model):
    return Labeler(concern_model=concern_model, emotion_model=emotion_model)


def test_the_pages_examples_run(concern_model, emotion_model, monkeypatch):
    tiny = {"concern": concern_model, "emotion": emotion_model}
    monkeypatch.setattr(options, "shipped_model", lambda task, quality: tiny[task])
    run_examples("docs/python.md", using="Labeler")


def test_an_endless_source_is_read_only_as_far_as_needed(labeler, monkeypatch):
    monkeypatch.setattr(pipeline, "_BATCH_POSTS", 4)
    numbers = itertools.count()
    results = labeler.label({"id": number, "text": KEEN} for number in itertools.islice(numbers, 1000))
    assert next(results).id == "0"
    assert labeler.label(HESITANT).stance == "anti"  # the paused generator does not hold the models
    assert next(numbers) == 4


def test_a_lazy_source_gives_the_results_before_its_bad_post(labeler):
    results = labeler.label(iter([HESITANT, KEEN, float("nan"), KEEN]))
    assert [next(results).text, next(results).text] == [HESITANT, KEEN]
    with pytest.raises(VaxlabelError, match="post 2: is missing"):
        next(results)


@pytest.mark.parametrize("collection", [tuple, np.array, pd.Series, pl.Series])
def test_a_collection_gives_a_list(labeler, collection):
    assert labeler.label(collection([HESITANT, KEEN])) == [labeler.label(HESITANT), labeler.label(KEEN)]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS, index=[9, 9, 3, 1, 0]),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
    ],
    ids=["pandas", "nullable", "polars", "arrow"],
)
def test_a_frame_comes_back_aligned_with_its_own_columns_kept(labeler, frame):
    labelled = labeler.label(frame)
    assert type(labelled) is type(frame)
    if is_pandas := isinstance(frame, pd.DataFrame):
        assert labelled.index.equals(frame.index)
        assert list(frame) == list(COLUMNS)
    cells = (pa.Table.from_pandas(labelled) if is_pandas else pa.table(labelled)).to_pydict()
    assert (cells["id"], cells["meta.stance"]) == (COLUMNS["id"], COLUMNS["stance"])
    assert cells["lang"] == ["en", None, "en", None, "fr"]
    assert cells["concerns"] == [["rushed"], None, [], None, None]
    assert cells["score_rushed"][:2] == [labeler.label(HESITANT).concern_scores["rushed"], None]


@pytest.mark.parametrize("library", [pd, pl])
def test_an_empty_frame_still_gets_the_columns(labeler, library):
    labelled = labeler.label(library.DataFrame({"text": []}))
    assert (len(labelled), {"stance", "score_rushed", "reader_fear"} <= set(labelled.columns)) == (0, True)


def test_the_text_column_is_named_where_it_cannot_be_found(labeler):
    frame = pd.DataFrame({"answer": [HESITANT, 2021, np.nan], 0: [1.5, None, 2]})
    with pytest.raises(VaxlabelError, match="text_column"):
        labeler.label(frame)
    with pytest.raises(VaxlabelError, match="no such column"):
        labeler.label(frame, text_column="reply")
    assert labeler.label(frame, text_column="answer")["lang"].notna().tolist() == [True, True, False]
    with pytest.raises(TypeError, match="collect"):
        labeler.label(pl.LazyFrame({"text": [KEEN]}))


def test_a_table_without_a_header_names_its_text_column_by_number(labeler):
    assert labeler.label(pd.DataFrame([[HESITANT, KEEN]]), text_column=0)["stance"].tolist() == ["anti"]


def test_no_odd_cell_keeps_a_frame_from_being_labelled(labeler, caplog):
    columns = {
        "text": ["#N/A", HESITANT, "#NAME?", "ok"],
        "meta": ['{"cut', '{"cut', None, None],
        "lang": [None, 3, None, np.array(["de", "en"])],  # as pandas reads a list from Parquet
        "meta.tags": [np.array(["a", "b"])] * 4,
        "hash": [b"\xff"] * 4,
    }
    assert labeler.label(pd.DataFrame(columns))["lang"].fillna("").tolist() == ["", "en", "", "de"]
    assert "#NAME?: 2" in caplog.text


def test_numpys_and_pandas_values_in_a_post_become_plain(labeler):
    gaps = {"created_at": pd.NaT, "lang": pd.NA, "repost_of": np.nan}
    meta = {"tags": np.array(["a"]), "seen": np.datetime64("2021-03-04T05:06", "ns"), 0: np.float64("nan")}
    result = labeler.label({"text": KEEN, "id": np.int64(1370000000000000001)} | gaps | meta)
    assert (result.id, result.created_at, result.repost_of) == ("1370000000000000001", None, None)
    assert result.meta == {"tags": ["a"], "seen": "2021-03-04T05:06:00.000000000", "0": None}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, "is missing"),
        (np.nan, "is missing"),  # as `Series.apply(labeler.label)` gives it
        (b"bytes", "not bytes"),
        (pd.Series({"text": KEEN, "region": "north"}), "one row"),
        (pd.DataFrame([[KEEN, 1, 2]], columns=["text", "a", "a"]), "repeats a column"),
    ],
)
def test_what_is_no_post_is_refused_at_once(labeler, given, cause):
    with pytest.raises(VaxlabelError, match=cause):
        labeler.label(given)


def test_a_wrong_option_is_named():
    with pytest.raises(VaxlabelError, match=r"only: .*'concern' or 'emotion'"):
        Labeler(only="concerns")


def test_neither_pandas_nor_polars_is_needed():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); import vaxlabel.labeler, vaxlabel.frames"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
