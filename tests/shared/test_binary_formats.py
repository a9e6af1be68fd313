"""xlsx and Parquet as input, and results as input again."""

import gzip
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from tests.support.reading import read
from vaxlabel_shared.formats.results import format_of, write_results
from vaxlabel_shared.records import Post
from vaxlabel_workers.labelling.join import join
from vaxlabel_workers.labelling.labeller import Part

ROWS = [
    ["Vaccine study"],
    [],
    ["ID", "Date", None, "Text", "wave", "kept"],
    ["1370000000000000001", datetime(2021, 3, 4, 14, 30), None, "line\nbreak 💉", 2, True],
    [],
    [12, None, None, " 副反応 ", 0.1],
]
AS_CSV = """id,date,text,wave,kept
1370000000000000001,2021-03-04 14:30,"line\nbreak 💉",2,TRUE
12,, 副反応 ,0.1,
"""


def save_workbook(path, *sheets, **options):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy hh:mm", **options}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("options", [{}, {"constant_memory": True}, {"date_1904": True}])
def test_a_workbook_gives_what_its_csv_file_gives(tmp_path, options):
    book = save_workbook(tmp_path / "a.xlsx", [["notes"]], ROWS, **options)
    assert read(book) == read(tmp_path / "a.csv", AS_CSV)
    assert len(read(tmp_path / "a.xlsx.gz", gzip.compress(book.read_bytes())).posts) == 2


def test_every_sheet_is_read_and_a_broken_row_names_its_own(tmp_path):
    texts = [f"post {number}" for number in range(1000)]
    first = [["text"], *([text] for text in texts)]
    found = read(save_workbook(tmp_path / "a.xlsx", first, [["id", "tweet"], [1], [2, texts[0]]]))
    assert found.texts == [*texts, texts[0]]
    assert [(row.sheet, row.line) for row in found.broken] == [("Sheet2", 2)]


def test_numbers_as_ids_and_text_taken_for_a_formula(tmp_path):
    book = openpyxl.Workbook()
    for row in ["id", "text"], [1370000000000000001, "=no way"], [1370000000000000002, "b", "a note"]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").posts == [
        Post(text="=no way", meta={"rounded_id": "1.37E+18"}),
        Post(text="b", meta={"rounded_id": "1.37E+18", "column_3": "a note"}),
    ]


def test_text_that_xlsxwriter_took_for_a_formula(tmp_path):
    assert read(save_workbook(tmp_path / "a.xlsx", [["text"], ["=no way"]])).texts == ["=no way"]


def test_a_codebook_beside_the_posts_gives_none(tmp_path):
    codebook = [["column", "meaning"], ["text", "what the author wrote"], ["wave", "1 or 2"]]
    assert read(save_workbook(tmp_path / "a.xlsx", codebook, [], [["text"], ["a"]])).texts == ["a"]


def test_japanese_excels_readings_are_not_part_of_the_text(tmp_path):
    formatted = "<r><t>副</t></r><r><rPr><b/></rPr><t>反応_xD83D__xDC89_</t></r>"
    formatted += '<rPh sb="0" eb="3"><t>フクハンノウ</t></rPh>'
    plain = save_workbook(tmp_path / "plain.xlsx", [["本文"], ["x"]])
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("<t>x</t>", formatted))
    assert read(tmp_path / "a.xlsx").texts == ["副反応💉"]


def test_parquet_types(tmp_path):
    columns = {
        "id": [1370000000000000001, 2],
        "Text": [b"good", b"bad \xff"],
        "created_at": pa.array([datetime(2021, 3, 4, 14, 30, tzinfo=UTC), None], pa.timestamp("ns", "UTC")),
        "repost_of": [float("nan"), 1.0],
        "region": pa.array(["north", "south"]).dictionary_encode(),
        "share": [Decimal("0.5"), None],
        "tags": [["a"], []],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = read(tmp_path / "a.parquet")
    meta = {"region": "north", "share": "0.5", "tags": ["a"]}
    assert found.posts == [
        Post(id=1370000000000000001, text="good", created_at="2021-03-04T14:30Z", meta=meta)
    ]
    assert found.broken_lines == [2]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_results_read_back_as_their_posts(tmp_path, suffix):
    posts = [
        Post(
            id="1370000000000000001", text="=SUM(1)\r\n_x000D_", created_at="2021-03-04T14:30:00Z", lang="en"
        ),
        Post(text="'@long " * 6000, lang="en", repost_of="2", meta={"stance": "mine", "text": "-1"}),
    ]
    part = Part("a@1", {"stance": "anti", "concerns": ["rushed"], "concern_scores": {"rushed": 0.9}})
    path = tmp_path / f"a{suffix}"
    write_results([join(posts, ["en", "en"], {"concern": [part, part]})], path, format_of(path))
    assert read(path) == (posts, [], {})
