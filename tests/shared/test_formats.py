import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.formats.results import Format, write_results
from vaxlabel_shared.records import Post
from vaxlabel_workers.labelling.join import join

CLEAN = [Post(id="1", text="one, two; three"), Post(id="2", text="line\nbreak")]


def read(path):
    broken = []
    return list(read_posts([path], lambda _, row: broken.append(row))), broken


def results_of(posts):
    return [join(posts, ["en"] * len(posts), {})]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"one, two; three"\n2,"line\nbreak"\n'),
        ("a.CSV", '\ufeffID;Text\r\n1;"one, two; three"\r\n;\r\n\r\n2;"line\nbreak"\r\n'),
        ("a.csv", 'Vaccine study,,\n\n Tweet ID ,Tweet,\n1,"one, two; three",\n2,"line\nbreak",'),
        ("a.tsv", 'id\ttext\n1\tone, two; three\n2\t"line\nbreak"\n'),
        ("a.jsonl", '{"id": 1, "text": "one, two; three"}\n\n{"ID": "2", "Text": "line\\nbreak"}'),
    ],
)
def test_files_as_people_save_them_give_the_same_posts(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read(tmp_path / name) == (CLEAN, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"id,text\n1,good\n2,\n3,one,too many\n4,bad \xff byte\n5,also good\n"),
        ("a.jsonl", b'\n{"text": "good"}\n[]\n{"text": \n{"text": "\xff"}\n{"text": "also good"}\n'),
    ],
)
def test_a_broken_row_is_reported_with_its_line_and_spoils_no_other(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    posts, broken = read(tmp_path / name)
    assert [post.text for post in posts] == ["good", "also good"]
    assert [row.line for row in broken] == [3, 4, 5]


@pytest.mark.parametrize(("content", "cause"), [("a,b\n1,2\n", "no header"), ("text,Text\na,b\n", "2 times")])
def test_a_table_without_one_text_column_is_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(VaxlabelError, match=cause):
        read(tmp_path / "a.csv")


@given(st.text("=+-@'\"\t\r\n,; aあ", min_size=1).filter(str.strip))
def test_text_stays_text_in_a_spreadsheet_and_reads_back_whole(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    post = Post(id="1", text=text, lang="en", meta={"note": text})
    write_results(results_of([post]), path, Format.CSV)
    with path.open(newline="", encoding="utf-8-sig") as file:
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    [again], _ = read(path)
    assert (again.text, again.meta["note"]) == (text, text)


@pytest.mark.parametrize("as_format", Format)
def test_an_interrupted_run_leaves_the_old_file(tmp_path, as_format):
    def interrupted():
        yield from results_of(CLEAN)
        raise KeyboardInterrupt

    (tmp_path / "out").write_text("earlier results")
    with pytest.raises(KeyboardInterrupt):
        write_results(interrupted(), tmp_path / "out", as_format)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier results"]


def test_an_unquoted_tsv_keeps_its_quotes_and_its_rows(tmp_path):
    texts = ['"Safe" they said', '"never again', "fine", 'my jab 5"', '"last']
    (tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read(tmp_path / "a.tsv") == ([Post(id=n, text=text) for n, text in enumerate(texts)], [])


def test_a_stray_quote_spoils_only_its_own_line(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"stray\n2,fine\n3,"two\nlines"\n4,\n')
    posts, broken = read(tmp_path / "a.csv")
    assert ([post.text for post in posts], [row.line for row in broken]) == (["fine", "two\nlines"], [2, 6])


@pytest.mark.parametrize(
    ("telling", "day"), [("3/25/21 9:00", "2021-03-04"), ("31/3/21 9:00", "2021-04-03"), ("NA", None)]
)
def test_a_files_other_dates_show_which_is_the_day(tmp_path, telling, day):
    (tmp_path / "a.csv").write_text(f"text,created_at\na,3/4/21\nb,{telling}\n")
    posts, broken = read(tmp_path / "a.csv")
    assert (posts[0].created_at, ["ambiguous" in row.reason for row in broken]) == (day, [True] * (not day))


def test_missing_values_rounded_ids_and_cut_text(tmp_path):
    (tmp_path / "a.csv").write_text("id,text,full_text,lang,repost_of\n1.37E+18,cut…,whole,NA,NULL\n")
    assert read(tmp_path / "a.csv") == ([Post(text="whole", meta={"rounded_id": "1.37E+18"})], [])
