import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import tiny
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.engine import convert, openvino_runner
from vaxlabel_workers.engine.as_convolutions import ConvolutionalEncoder
from vaxlabel_workers.engine.engine import Engine, Outputs
from vaxlabel_workers.engine.openvino_runtime import openvino
from vaxlabel_workers.engine.outliers import shrink_outliers
from vaxlabel_workers.engine.tokens import Tokenizer, batches_by_length, pad
from vaxlabel_workers.models.folder import open_model
from vaxlabel_workers.models.network import load_network
from vaxlabel_workers.models.spec import Architecture

TEXTS = [row["text"] for row in tiny.concern_rows(200, seed=5)]


def engine_on(kind, folder, cached_posts=0):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VAXLABEL_CACHED_POSTS", str(cached_posts))
        patch.setenv("VAXLABEL_ENGINE", kind)
        return Engine(open_model(folder, "concern"), "cpu")


@given(st.lists(st.integers(1, 40)), st.integers(40, 200))
def test_batches_hold_every_window_once_within_the_budget(lengths, budget):
    batches = list(batches_by_length(lengths, budget))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[index] for index in batch) <= budget for batch in batches)


@given(count=st.integers(1, 400))
def test_windows_cover_a_long_post(tiny_base, count):
    text = " ".join(random.Random(count).choices(tiny.FILLER, k=count - 1)) + " greedy"
    windowed, whole = (
        Tokenizer(tiny_base, Architecture(base={"name": "tiny"}, window_tokens=size)).windows([text])[0]
        for size in (16, 1000)
    )
    assert all(len(window) <= 16 for window in windowed)
    assert (windowed[0][:-1], windowed[-1][1:]) == (
        whole[0][: len(windowed[0]) - 1],
        whole[0][-len(windowed[-1]) + 1 :],
    )
    assert sum(len(window) - 2 for window in windowed) >= count


@pytest.mark.parametrize("kind", ["auto", "torch"])
def test_a_result_does_not_depend_on_its_neighbours(concern_model, kind):
    engine = engine_on(kind, concern_model)
    alone = np.concatenate([engine.predict([text]).rows for text in TEXTS])
    np.testing.assert_allclose(engine.predict(TEXTS).rows, alone, atol=1e-3)


def test_openvino_computes_what_torch_does(concern_model):
    converted, original = (engine_on(kind, concern_model) for kind in ("fp32", "torch"))
    assert converted.runner.name == "OpenVINO fp32"
    np.testing.assert_allclose(converted.predict(TEXTS).rows, original.predict(TEXTS).rows, atol=1e-3)


@pytest.mark.filterwarnings("ignore")  # tracing warns at length, which users never see
@pytest.mark.parametrize(
    ("lacks_vnni", "allowed_error", "written"),
    [(False, 100, "int8.xml"), (True, 0.2, "int8.xml"), (True, 0, "fp32.xml")],
)
def test_int8_is_served_only_if_it_stays_close(
    concern_model, tmp_path, monkeypatch, lacks_vnni, allowed_error, written
):
    monkeypatch.setattr(convert, "_lacks_vnni", lambda: lacks_vnni)
    monkeypatch.setattr(convert, "_MAX_RELATIVE_ERROR", allowed_error)
    convert.convert(open_model(concern_model, "concern"), "auto", tmp_path / "converted")
    assert [file.name for file in tmp_path.glob("converted/*.xml")] == [written]
    lookups = [
        op
        for op in openvino.Core().read_model(tmp_path / "converted" / written).get_ops()
        if op.get_type_name() == "Gather"
    ]
    assert any(op.get_element_type() == openvino.Type.i8 for op in lookups) == (written == "int8.xml")


@pytest.mark.parametrize("kind", [transformers.BertModel, transformers.RobertaModel])
def test_preparing_for_int8_changes_no_output(kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 40}
    encoder = kind(kind.config_class(vocab_size=50, **sizes)).eval()
    for weight in encoder.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    ids, mask = map(torch.from_numpy, pad([[5, 9, 7, 8, 30], [6, 4, 11]]))
    expected = encoder(ids, mask)[0][mask == 1]
    shrink_outliers(encoder, [pad([[7, 8, 9]])])
    for prepared in (encoder, ConvolutionalEncoder(encoder)):
        torch.testing.assert_close(prepared(ids, mask)[0][mask == 1], expected, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lacks_vnni", [False, True])
def test_an_outlier_channel_does_not_set_the_rounding_step(concern_model, monkeypatch, lacks_vnni):
    monkeypatch.setattr(convert, "_lacks_vnni", lambda: lacks_vnni)
    model = open_model(concern_model, "concern")
    network = load_network(model)
    widen = network.encoder.encoder.layer[0].intermediate.dense
    widen.bias.data[0] = 200
    quantized = convert._fit_int8(model, network, convert._to_openvino(network), forced=True)
    limits = [
        op.input_value(2).get_node().get_data().max()
        for op in quantized.get_ops()
        if op.get_type_name() == "FakeQuantize"
    ]
    assert 1 < max(limits) < 20


def test_torch_compiles_once_for_every_shape(concern_model):
    engine = engine_on("torch", concern_model)
    expected, graphs = engine.predict(TEXTS).rows, []
    engine.runner.compile(backend=lambda graph, inputs: graphs.append(graph) or graph)
    for count in (150, 1, 7, 200):
        np.testing.assert_allclose(engine.predict(TEXTS[:count]).rows, expected[:count], atol=1e-4)
    assert len(graphs) == 1


def test_a_repost_is_computed_once_while_it_is_recent(concern_model, monkeypatch):
    engine, computed = engine_on("torch", concern_model, cached_posts=3), []
    expected, run = engine_on("torch", concern_model).predict(TEXTS).rows, engine.runner.run
    monkeypatch.setattr(engine.runner, "run", lambda batches: computed.extend(got := run(batches)) or got)

    def rows_computed(places, prefix=""):
        computed.clear()
        got = engine.predict([prefix + TEXTS[place] for place in places]).rows
        np.testing.assert_allclose(got, expected[places], atol=1e-4)
        return sum(map(len, computed))

    assert rows_computed([0, 1, 0]) == 2
    assert rows_computed([1, 0], "RT @someone: ") == 0
    assert rows_computed([0, 2, 3, 4, 5, 1]) == 4
    assert rows_computed([0, 5]) == 1


def test_a_partners_outputs_are_averaged_in(concern_model, tiny_base, tmp_path, on_torch):
    recipe = tiny.recipe("concern", tiny_base, tmp_path, epochs=1, seed=1)
    wider = recipe.architecture.model_copy(update={"window_tokens": 64})
    pair = tiny.train(
        recipe.model_copy(update={"partner": str(concern_model), "architecture": wider}), tmp_path / "pair"
    )
    alone = shutil.copytree(pair, tmp_path / "alone", ignore=shutil.ignore_patterns("partner"))
    texts = [*TEXTS[:5], " ".join(TEXTS[:20]), TEXTS[5]]
    both, own, partner = (engine_on("torch", each).predict(texts) for each in (pair, alone, concern_model))
    assert both.counts[5] == partner.counts[5] > own.counts[5] > 1
    np.testing.assert_allclose(
        both.rows[both.starts], (own.rows[own.starts] + partner.rows[partner.starts]) / 2, atol=1e-5
    )
    assert open_model(pair, "concern").identity != open_model(alone, "concern").identity


def test_stretched_windows_keep_their_place_in_the_text():
    outputs = Outputs(np.arange(6)[:, None], np.array([0, 1, 4]))
    assert outputs.stretched(np.array([2, 3, 4])).rows[:, 0].tolist() == [0, 0, 1, 2, 3, 4, 4, 5, 5]


def test_replicas_that_start_together_convert_once(concern_model, tmp_path, monkeypatch):
    conversions, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: conversions.append(a) or run(*a, **k))
    monkeypatch.setenv("VAXLABEL_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("VAXLABEL_ENGINE", "fp32")
    with ThreadPoolExecutor(3) as pool:
        engines = list(pool.map(lambda _: Engine(open_model(concern_model, "concern"), "cpu"), range(3)))
    assert len(conversions) == 1
    assert len({engine.predict(TEXTS).rows.tobytes() for engine in engines}) == 1


def test_weights_that_change_during_a_conversion_are_not_cached(concern_model, tmp_path, monkeypatch):
    copy = shutil.copytree(concern_model, tmp_path / "copy")

    def overwrite(model, precision, folder):
        folder.mkdir()
        (copy / "heads.safetensors").write_bytes(b"others")

    monkeypatch.setattr(openvino_runner, "_convert", overwrite)
    monkeypatch.setenv("VAXLABEL_CACHE_DIR", str(tmp_path))
    with pytest.raises(VaxlabelError, match="changed while"):
        Engine(open_model(copy, "concern"), "cpu")
    assert [each.suffix for each in (tmp_path / "openvino").iterdir() if each.is_dir()] == []


def test_torch_takes_over_where_openvino_does_not_load(concern_model, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "vaxlabel_workers.engine.openvino_runtime", None)
    assert Engine(open_model(concern_model, "concern"), "cpu").runner.name == "torch fp32"
    assert "Using torch" in caplog.text


def test_a_models_identity_follows_its_content_not_its_place(concern_model, tmp_path):
    copy = shutil.copytree(concern_model, tmp_path / "copy")
    original = open_model(concern_model, "concern")
    assert open_model(copy, "concern").identity == original.identity
    (copy / "model.json").write_text(
        original.spec.model_copy(update={"gate_threshold": 0.123}).model_dump_json()
    )
    assert open_model(copy, "concern").identity != original.identity


def test_a_model_for_the_other_task_is_refused(concern_model):
    with pytest.raises(VaxlabelError, match="labels concerns, not emotions"):
        open_model(concern_model, "emotion")
