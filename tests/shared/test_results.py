import csv
import json
import os
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats import parquet_results, xlsx_results
from vaxlabel_shared.formats.parquet_results import read_parquet, write_parquet
from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.formats.results import Format, format_of, write_results
from vaxlabel_shared.records import Result

UNLABELLED = dict.fromkeys(Result.model_fields) | {
    "id": "1370000000000000001",
    "text": "Bonjour",
    "lang": "fr",
    "meta": {},
    "models": {"concern": None, "emotion": None},
}
JAPANESE = UNLABELLED | {
    "emotions": {"writer": {"joy": 0.0}, "reader": {"own_label": 2.5}},
    "models": {"concern": None, "emotion": "e@1"},
}
PRO = UNLABELLED | {
    "created_at": "2021-03-04",
    "stance": "pro",
    "stance_scores": {"anti": 0.25, "pro": 0.75},
    "concerns": [],
    "concern_scores": {"side-effect": 0.1234, "rushed": 1.0},
    "models": {"concern": "c@1", "emotion": None},
}
ANTI = PRO | {"stance": "anti", "concerns": ["rushed", "side-effect"]}

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def written(path, results):
    write_results([[result] for result in results], path, format_of(path))
    return path


def sheets_of(path):
    sheets = [list(sheet.rows) for sheet in openpyxl.load_workbook(path)]
    assert all(
        cell.data_type != "f" and not cell.hyperlink for rows in sheets for row in rows for cell in row
    )
    return [
        [{name.value: cell.value for name, cell in zip(header, row, strict=True)} for row in rows]
        for header, *rows in sheets
    ]


@settings(max_examples=40)
@given(st.lists(st.dictionaries(st.sampled_from(["a", "A", "b.c", ""]), JSON_VALUES), min_size=4, max_size=4))
def test_parquet_gives_back_the_same_results(tmp_path_factory, metas):
    results = [
        each | {"meta": meta} for each, meta in zip([UNLABELLED, JAPANESE, PRO, ANTI], metas, strict=True)
    ]
    [again] = read_parquet(written(tmp_path_factory.getbasetemp() / "same.parquet", results))
    assert json.dumps(again, sort_keys=True) == json.dumps(results, sort_keys=True)  # 1, 1.0 and True differ


def test_parquet_columns_take_their_types_from_all_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_results, "_GROUP_ROWS", 1)
    first = UNLABELLED | {"meta": {"likes": 1, "share": 1, "mixed": 1}}
    second = ANTI | {"meta": {"likes": None, "share": 0.5, "mixed": "x", "late": True}}
    table = pq.read_table(written(tmp_path / "a.parquet", [first, second]))
    expected = {
        "id": "string",
        "score_rushed": "double",
        "reader_fear": "double",
        "meta.likes": "int64",
        "meta.share": "double",
        "meta.mixed": "string",
        "meta.late": "bool",
    }
    assert {name: str(table.schema.field(name).type) for name in expected} == expected
    assert table["concerns"].to_pylist() == [None, ["rushed", "side-effect"]]


def test_files_without_meta_columns_share_a_schema_and_keep_the_time_of_arrival(tmp_path):
    for name, result in {"a": UNLABELLED, "b": ANTI | {"meta": {"likes": 1}}}.items():
        with (tmp_path / name).open("wb") as stream:
            write_parquet([result | {"received_at": "2026-01-02T03:04:05Z"}], stream, meta_columns=False)
    assert pq.read_schema(tmp_path / "a") == pq.read_schema(tmp_path / "b")
    assert pq.read_table(tmp_path / "b")["received_at"][0].as_py() == datetime(
        2026, 1, 2, 3, 4, 5, tzinfo=UTC
    )
    assert list(read_parquet(tmp_path / "b")) == [[ANTI | {"meta": {"likes": 1}}]]


@pytest.mark.parametrize("sign", "=+-@\uff1d\uff0b\uff0d\uff20")
def test_no_sign_starts_a_formula_in_a_csv(tmp_path, sign):
    with written(tmp_path / "a.csv", [ANTI | {"text": f"{sign}A1"}]).open(encoding="utf-8-sig") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [f"'{sign}A1"]


def test_a_workbook_keeps_ids_whole_and_text_as_text(tmp_path):
    texts = [
        "=SUM(A1:A9)",
        "{=1+1}",
        "+1",
        "http://example.com",
        "007",
        " a\x00\x1b\r\nb ",
        "<r>&</r>",
        "_x0041_",
    ]
    meta = {"author": 1370000000000000002, "likes": 3, "seen": True, "tags": ["a"]}
    [rows] = sheets_of(written(tmp_path / "a.XLSX", [ANTI | {"text": text, "meta": meta} for text in texts]))
    assert [unescape(row["text"]) for row in rows] == texts
    assert rows[0].items() >= {
        ("id", "1370000000000000001"),
        ("concerns", "rushed;side-effect"),
        ("score_side-effect", 0.1234),
        ("meta.author", "1370000000000000002"),
        ("meta.likes", 3),
        ("meta.seen", True),
        ("meta.tags", '["a"]'),
    }


def test_what_passes_excels_limits_goes_on_in_the_next_cell_or_sheet(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(xlsx_results, "SHEET_ROWS", 2)
    texts = ["a" * 32_767, "😷" * 20_000, "last"]
    first, second = sheets_of(written(tmp_path / "a.xlsx", [PRO | {"text": text} for text in texts]))
    assert [row["text"] + (row["text (part 2)"] or "") for row in first + second] == texts
    assert first[0]["text"] == texts[0]
    assert ("2 sheets" in caplog.text, "text (part 2)" in caplog.text) == (True, True)


def test_endless_names_in_meta_do_not_make_endless_columns(tmp_path):
    results = [UNLABELLED | {"meta": {f"name{number}": number}} for number in range(300)]
    with written(tmp_path / "a.csv", results).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows[0]) < 220
    assert (rows[0]["meta.name0"], rows[299]["meta"]) == ("0", '{"name299":299}')


def test_the_order_of_columns_does_not_depend_on_the_first_post(tmp_path):
    results = [JAPANESE | {"meta": {"a": 1}}, ANTI]
    one, other = written(tmp_path / "a.csv", results), written(tmp_path / "b.csv", results[::-1])
    assert one.read_text().splitlines()[0] == other.read_text().splitlines()[0]


def test_no_results_make_an_empty_table(tmp_path):
    assert sheets_of(written(tmp_path / "a.xlsx", [])) == [[]]
    assert pq.read_table(written(tmp_path / "a.parquet", [])).num_rows == 0


@pytest.mark.parametrize("as_format", Format)
def test_a_run_that_stops_midway_leaves_no_file(tmp_path, as_format):
    def interrupted():
        yield [ANTI]
        assert not (tmp_path / "out").exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), tmp_path / "out", as_format)
    assert not list(tmp_path.iterdir())


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(VaxlabelError, match=r"\.xlsx or \.parquet"):
        format_of(tmp_path / "a.xls")


@given(st.text("=+-@'\"\t\r\n,; aあ", min_size=1).filter(str.strip))
def test_text_stays_text_in_a_csv_file_and_reads_back_whole(tmp_path_factory, text):
    path = written(
        tmp_path_factory.getbasetemp() / "text.csv", [PRO | {"text": text, "meta": {"note": text}}]
    )
    with path.open(newline="", encoding="utf-8-sig") as file:
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    [again] = read_posts([path], lambda _, row: pytest.fail(str(row)))
    assert (again.text, again.meta["note"]) == (text, text)


def test_an_interrupted_run_leaves_the_old_file(tmp_path):
    def interrupted():
        yield [ANTI]
        raise KeyboardInterrupt

    (tmp_path / "out").write_text("earlier results")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), tmp_path / "out", Format.JSONL)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier results"]


def test_a_negative_number_stays_a_number_in_a_csv_file(tmp_path):
    meta = {"a": "-73.99", "b": "-1e-05", "c": "-1+A1", "d": "'-1", "e": "-1\n=A1"}
    path = written(tmp_path / "a.csv", [PRO | {"meta": meta}])
    with path.open(newline="", encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert [row[f"meta.{name}"] for name in meta] == ["-73.99", "-1e-05", "'-1+A1", "''-1", "'-1\n=A1"]
    assert [post.meta for post in read_posts([path], lambda _, row: pytest.fail(str(row)))] == [meta]


def test_standard_output_by_its_path_is_appended_to(capfd):
    print("earlier", flush=True)
    written(Path("/dev/stdout"), [PRO])
    earlier, result = capfd.readouterr().out.splitlines()
    assert (earlier, json.loads(result)) == ("earlier", PRO)


def test_a_named_pipe_takes_the_format_of_its_name(tmp_path):
    for name, expected in {"a.csv": Format.CSV, "a": Format.JSONL}.items():
        os.mkfifo(tmp_path / name)
        assert format_of(tmp_path / name) == expected
