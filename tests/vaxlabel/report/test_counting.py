import csv
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.made_up_results import as_lines, result, stream, study_of
from vaxlabel.analysis.options import Options
from vaxlabel.analysis.posts import load
from vaxlabel.analysis.vaccinations import read_figures
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.results import format_of, write_results

OPTIONS = Options(meta_columns=("region",))
AWKWARD = [
    result('=1+1, "quoted"\r\nand 日本語 😡', ["rushed", "pharma"], id="1", meta={"region": 7}),
    result("@someone no id", day=None, meta={"region": True}),
    result("Bonjour", None, id="3", lang="fr", emotions=None, meta={"region": "-north"}),
    result("Other labels", ["cost"], id="4", labels=["cost", "travel"], model="own@1"),
    result("Shared", id="1371234567890123456", repost_of="1", created_at="2021-03-01"),
    result("Arrived", day=None, id="6", received_at="2021-03-09T23:00:00+00:00"),
    result("\uff1d1+1", id="8"),
    result("long " * 8000, id="7"),
]


def written(path, results):
    write_results([results], path, format_of(path))
    return path


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_every_format_gives_the_same_posts_and_counts_once_beside_another(tmp_path, suffix):
    lines, other = (written(tmp_path / f"results.{each}", AWKWARD) for each in ("jsonl", suffix))
    expected, found = load([lines], OPTIONS), load([other], OPTIONS)
    assert_frame_equal(found, expected, check_column_order=False)
    assert found["meta.region"].to_list()[:3] == ["7", "true", "-north"]
    assert found["concern:rushed"].to_list()[:4] == [True, False, None, None]
    assert found.filter("dated_by_arrival")["day"].to_list() == [date(2021, 3, 9)]
    assert load([lines, other], OPTIONS)["copies"].to_list() == [2] * len(AWKWARD)


def test_an_archives_folder_is_read_without_its_hidden_files(tmp_path):
    written(tmp_path / "results-000001.parquet", AWKWARD[:3])
    written(tmp_path / "results-000002.parquet", AWKWARD[3:])
    (tmp_path / ".results-000003.parquet").write_text("half written")
    assert len(load([tmp_path], OPTIONS)) == len(AWKWARD)


def test_a_csv_that_a_european_spreadsheet_saved_again_gives_the_same_posts(tmp_path):
    original = written(tmp_path / "results.csv", stream(20, 1))
    with original.open(encoding="utf-8-sig") as file, (tmp_path / "saved.csv").open("w") as saved:
        for row in csv.reader(file):
            if row[2].endswith("Z"):
                row[2] = f"{date.fromisoformat(row[2][:10]):%d.%m.%Y} 12:00"
                row[9:] = [cell.replace(".", ",") for cell in row[9:]]
            csv.writer(saved, delimiter=";").writerow(row)
    assert_frame_equal(load([tmp_path / "saved.csv"], OPTIONS), load([original], OPTIONS))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "It’s “not” for me, café"), ("cp932", "ワクチンの副反応が怖い"), ("utf-16", "怖い\r\n😡")],
)
def test_a_csv_saved_again_in_a_spreadsheets_own_encoding_gives_the_same_posts(tmp_path, encoding, text):
    original = written(tmp_path / "results.csv", [*stream(1), result(text)])
    (saved := tmp_path / "saved.csv").write_bytes(original.read_bytes().decode("utf-8-sig").encode(encoding))
    assert_frame_equal(load([saved], OPTIONS), load([original], OPTIONS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("posts.jsonl", b'{"text": "not labelled"}\n', "does not hold results"),
        ("posts.csv", b"id,text\n1,not labelled\n", "does not hold results"),
        ("cut.jsonl", as_lines([result()]) + b'\n{"text": "cut sh', "line 3 is not one result"),
        ("latin.jsonl", as_lines([result("X")]).replace(b"X", b"\xe9"), "line 1 is not one result"),
        ("mixed.csv", b"\xef\xbb\xbftext,concerns,concern_model\ncaf\xe9,,\n", "not saved as UTF-8"),
        ("dates.jsonl", as_lines([result(created_at="soon")]), "cannot read 'soon'"),
        ("broken.parquet", b"PAR1", "broken.parquet"),
        ("broken.xlsx", b"PK", "broken.xlsx"),
        ("results.txt", b"", "expected results in a file that ends in"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VaxlabelError, match=message):
        load([tmp_path / name], OPTIONS)


def test_only_the_same_post_is_merged():
    assert len(study_of([result("One", id="1")], [result("Another", id="1")]).posts) == 2
    assert len(study_of([result(id="1", day=0)], [result(id="1", day=1)]).posts) == 2
    assert len(study_of([result()] * 3, [result()] * 2).posts) == 3
    assert len(study_of([result(), result(id="1"), result()]).posts) == 3
    rounded = "1371234567890120000"
    assert len(study_of([result("One", id=rounded), result("Another", id=rounded)]).posts) == 2
    tweet = "1371234567890123456"
    assert len(study_of([result("Cut sh…", id=tweet), result("Cut short", id=tweet)]).posts) == 1


@pytest.mark.parametrize(
    "lost", [None, "1.37123E+18", "1,37E+18", "1371234567890120000", str(int(1.37123456789012e18))]
)
def test_posts_whose_ids_a_spreadsheet_lost_are_neither_merged_nor_doubled(tmp_path, lost):
    whole = [result(text, id=f"137123456789012345{n}") for n, text in enumerate(["A", "A", "@B 😡"])]
    saved = written(tmp_path / "saved.csv", [result(text, id=lost) for text in ("A", "A", "'@B ??", "C")])
    assert len(load([saved], OPTIONS)) == 4
    files = [saved, written(tmp_path / "whole.jsonl", whole), saved]
    assert sorted(load(files, OPTIONS)["copies"]) == [2, 3, 3, 3]


def test_parquet_whose_ids_and_times_were_given_types_gives_the_same_posts(tmp_path):
    original = written(tmp_path / "results.parquet", stream(2))
    typed = pl.col("id").cast(int), pl.col("created_at").str.to_datetime(time_zone="UTC")
    pl.read_parquet(original).with_columns(typed).write_parquet(tmp_path / "typed.parquet")
    assert_frame_equal(load([tmp_path / "typed.parquet"], OPTIONS), load([original], OPTIONS))


def test_each_model_gives_its_latest_result_for_a_post():
    old, new = ([result(concerns=[each], id="1", emotions=None)] for each in ("pharma", "rushed"))
    posts = study_of(old, new, [result(concerns=None, id="1", joy=2)]).posts
    assert posts.select("concern:pharma", "concern:rushed", "reader_joy").rows() == [(False, True, 2)]


def test_reposts_and_uncovered_posts_are_in_no_share():
    reposts = [result(concerns=["rushed"], repost_of="1"), result("RT @some.one no", ["rushed"])]
    study = study_of([result("No", ["rushed"], id="1"), result(), result("Non", None), *reposts])
    assert study.concerns.filter(label="concern:rushed").select("posts", "out_of", "reposts").row(0) == (
        1,
        2,
        2,
    )
    assert study.volume["no_concern_model"] == 1


def test_days_are_cut_in_the_time_zone_but_a_bare_date_stays():
    times = ["2021-03-01T03:00:00Z", "2021-03-01T03:00:00", "2021-03-01T23:30:00.5-08:00", "2021-03-01"]
    posts = study_of([result(created_at=each) for each in times], time_zone="America/New_York").posts
    assert posts["day"].dt.day().to_list() == [28, 28, 2, 1]


TOTALS = "date,total_vaccinations,people_vaccinated,people_fully_vaccinated"
DAYS = [
    "2021-03-01,10,8,2",
    "2021-03-02,25,20,5",
    "2021-03-03,,,",
    "2021-03-04,60,45,15",
    "2021-03-05,70,44,26",
]


@pytest.mark.parametrize(
    "lines",
    [
        [
            f"location,iso_code,{TOTALS}",
            "Erewhon,ERE,2021-03-02,1,1,1",
            *(f"Utopia,UTO,{day}" for day in DAYS),
        ],
        [f"location,vaccine,{TOTALS}", *(f'Utopia,"A, B",{day}' for day in DAYS if ",,," not in day)],
        [f"\ufeffiso_code,location,{TOTALS},new_cases", *(f"UTO,Utopia,{day},3.0" for day in reversed(DAYS))],
    ],
)
def test_daily_figures_come_from_totals_and_gaps_stay_gaps(tmp_path, lines):
    (file := tmp_path / "owid.csv").write_text("\n".join(lines), "utf-8")
    figures = read_figures(file, "utopia", [])
    by_measure = figures.days.group_by("measure", maintain_order=True).agg(pl.col("day").dt.day(), "value")
    assert by_measure.rows() == [
        ("vaccinations", [2, 5], [15, 10]),
        ("newly vaccinated people", [2], [12]),
        ("newly fully vaccinated people", [2, 5], [3, 11]),
    ]


def test_other_columns_and_mistakes_in_the_figures(tmp_path):
    rows = [
        "location,date,new_cases,note",
        'Utopia,3/1/2021,"1,200",a',
        "Utopia,3/25/2021,7,b",
        "Erewhon,3/1/2021,1,c",
    ]
    (file := tmp_path / "owid.csv").write_text("\n".join(rows))
    assert read_figures(file, "Utopia", ["New_Cases"]).days["value"].to_list() == [1200, 7]
    for country, column, message in [
        ("Utopa", "new_cases", "no country 'Utopa'; it has Utopia"),
        (None, "new_cases", "name one with --country"),
        ("Utopia", "cases", "no column 'cases'; it has new_cases"),
        ("Utopia", "note", "'a', which is not a number"),
    ]:
        with pytest.raises(VaxlabelError, match=message):
            read_figures(file, country, [column])
