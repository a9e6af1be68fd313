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
    with pytest.raises(VaxlabelError, match="post 2: expected a string or a dictionary, not float"):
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


def test_neither_pandas_nor_polars_is_needed():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); import vaxlabel.labeler, vaxlabel.frames"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
