"""Text files, as people and their programs save them."""

import gzip
import json
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.reading import as_lines, read
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.formats import decoding, json_values
from vaxlabel_shared.formats.columns import Columns
from vaxlabel_shared.formats.folders import input_files
from vaxlabel_shared.formats.posts import ROUNDED_IDS, read_posts
from vaxlabel_shared.formats.rows import read_rows
from vaxlabel_shared.records import Post

CLEAN = [Post(id="1", text="one, two; three"), Post(id="2", text="line\nbreak")]
RECORDS = [{"id": post.id, "text": post.text} for post in CLEAN]
ENGLISH = ["I won’t take it", "£5 for a “safe” jab…", "plain"]
JAPANESE = ["ワクチンの副反応が怖いです", "①回目の接種を予約しました", "明日は表に出ない"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,text\n1,"one, two; three"\n2,"line\nbreak"\n'),
        ("a.csv", 'id,text\r1,"one, two; three"\r2,"line\nbreak"\r'),
        ("a.CSV", '\ufeffsep=;\r\nID;Text\r\n1;"one, two; three"\r\n;\r\n\r\n2;"line\nbreak"\r\n'),
        ("a.csv", 'Vaccine study,,\n\n Tweet ID ,Tweet,\n1,"one, two; three",\n2,"line\nbreak",'),
        ("a.csv", '\ufeffid,本文\n="1","one, two; three"\n\ufeffid,本文\n2.0,"line\nbreak"\n'),
        ("a.csv", 'id, text\n1 , "one, two; three"\n2, "line\nbreak",\n'),
        ("a.tsv", 'id\tSentence\n1\tone, two; three\n2\t"line\nbreak"\n'),
        ("a.txt", 'Title\t\r\nid\ttext\r\n1\t"one, two; three"\r\n2\t"line\nbreak"\r\n'.encode("utf-16")),
        ("a.csv", 'Tweet,\n\nid,text\n1,"one, two; three",\n2,"line\nbreak"\n'),
        ("a.csv", 'Vaccine tweets, 2021\n"Notes:\ntext"\nid,text\n1,"one, two; three"\n2,"line\nbreak"\n'),
        ("a.csv", '"Tweet\nID","Tweet\nText"\r\n1,"one, two; three"\r\n2,"line\nbreak"\r\n'),
        ("a.csv.gz", gzip.compress(b'id,content\n1,"one, two; three"\n2,"line\nbreak"\n')),
        ("a.jsonl", '{"id": 1, "text": "one, two; three"}\r\n\r\n{"ID": "2", "Text": "line\\nbreak"}'),
        ("a.jsonl", gzip.compress(as_lines(*RECORDS).encode("utf-16-le"))),
        ("a.txt", as_lines(*RECORDS)),
        ("export", json.dumps(RECORDS)),
        ("a.json", json.dumps({"data": RECORDS}, indent=2)),
        ("a.json", "".join(json.dumps(record, indent="\t") for record in RECORDS)),
    ],
)
def test_files_as_people_save_them_give_the_same_posts(tmp_path, name, content):
    assert read(tmp_path / name, content) == (CLEAN, [], {})


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.txt"])
@pytest.mark.parametrize(
    ("encoding", "texts"),
    [("cp1252", ENGLISH), ("cp932", JAPANESE)]
    + [(each, [*ENGLISH, *JAPANESE, "💉"]) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")],
)
def test_encodings(tmp_path, name, encoding, texts):
    lines = {
        "a.csv": ["text", *texts],
        "a.jsonl": [f'{{"text": "{text}"}}' for text in texts],
        "a.txt": texts,
    }
    found = read(tmp_path / name, "\r\n".join(lines[name]).encode(encoding))
    assert (found.texts, found.broken) == (texts, [])


@pytest.mark.parametrize(("encoding", "texts"), [("cp1252", ENGLISH), ("utf-8", ["💉"]), ("cp932", JAPANESE)])
def test_an_encoding_may_first_show_late_and_at_the_edge_of_a_block(tmp_path, encoding, texts):
    plain = ["x" * (decoding.BLOCK_BYTES - 1), "y" * (decoding.BLOCK_BYTES - 2)]
    assert read(tmp_path / "a.txt", "\n".join(plain + texts).encode(encoding)).texts == plain + texts


def test_shift_jis_that_is_all_kana(tmp_path):
    text = "ワクチンはやっぱりこわいですね。"
    assert read(tmp_path / "a.csv", f"id,text\r\n1,{text}\r\n".encode("cp932")).texts == [text]


@pytest.mark.parametrize("texts", [JAPANESE, ["déjà vu, déjà vécu à l’été", "café", "naïve"]])
def test_a_cut_character_spoils_no_other_row_of_utf_8(tmp_path, texts):
    first, second, third = (text.encode() for text in texts)
    found = read(tmp_path / "a.txt", b"\n".join([first, second[:-1], third]))
    assert (found.texts, found.broken_lines) == (texts[::2], [2])


def test_an_encoding_can_be_named(tmp_path):
    assert read(tmp_path / "a.txt", "вакцина".encode("cp1251"), encoding="cp1251").texts == ["вакцина"]


def test_plain_text_is_a_post_on_each_line(tmp_path):
    texts = ["Great tweet, content, and all", '"quoted', "[1] a note", "text"]
    assert read(tmp_path / "a.txt", "\n\n".join(texts)).texts == texts
    assert read(tmp_path / "a.log", "\n".join(texts), text_format="text").texts == texts


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        (
            "a.csv",
            b"id,text\n1,it\xe2\x80\x99s\n2,\n3,one,too many\n4,bad \xff\n5,#NAME?\n6,good\n",
            [3, 4, 5, 6],
        ),
        ("a.csv", 'id,text\n1,it’s\n2,"stray\n3,"good"\n4,\n', [3, 5]),
        (
            "a.jsonl",
            b'\n{"text": "it\xe2\x80\x99s"}\n[1]\n{"text": \n{"text": "\xff"}\nno\n{"text": "good"}\n{"text',
            [3, 4, 5, 6, 8],
        ),
        ("a.jsonl", '{"text": "it’s"}\n{"a":' + "[" * 100_000 + '\n{"text": "good"}', [2]),
        ("a.json", '[\n {\n  "text": "it’s"\n },\n {\n  "a": {\n  }x\n },\n {\n  "text": "good"\n }\n]', [5]),
        ("a.js", '[ {\n  "text": "it’s"\n}, {\n  x: [\n  {"text": "tag"}]\n}, {\n  "text": "good"\n} ]', [3]),
        ("a.json", '[{"text": "it’s"},\n{"text": "good"},', [2]),
        ("a.csv", "id,text,note\n1,it’s\n2,yes, but,\n3,good,,\n4,cut sh", [3, 5]),
        ("a.csv", "id,text,note\n1,it’s\ngoing on,a note\n2,good\n", [3]),
        ("a.csv", 'id,"long\nname",text\n1,"stray\n2,,it’s\n3,,"good"\n4,,\n', [3, 6]),
    ],
    ids=range(10),
)
def test_a_broken_row_is_reported_with_its_line_and_spoils_no_other(tmp_path, name, content, lines):
    found = read(tmp_path / name, content)
    assert (found.texts, found.broken_lines) == (["it’s", "good"], lines)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "a,b\n1,2\n", "--text-column"),
        ("a.csv", "type,words\nComment,I will not take it\nPost,no\n", "--text-column"),
        ("a.csv", ",type,words\n1,tweet,no\n2,tweet,yes\n", "--text-column"),
        ("a.txt", "no\twords\r\n1\tyes\r\n".encode("utf-16"), "--text-column"),
        ("a.csv", "text,Text\na,b\n", "2 times"),
        ("a.jsonl", '"{""text"": ""a""}"\r\n', "spreadsheet"),
        ("a.json", '{"id": {"0": 1}, "text": {"0": "a"}}', 'orient="records"'),
        ("a.json", '[{"text": oops}, {"text": "b"}]', "rest of this line"),
        ("a.csv", b"\xd0\xcf\x11\xe0 old", "save it as xlsx"),
        ("a.xlsx", b"PK\x03\x04 cut", "not a whole xlsx"),
        ("a.parquet", b"PAR1 cut", "not a whole Parquet"),
        ("a.pdf", "%PDF-1.7", "expected JSON"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, name, content, cause):
    posts, [broken], _ = read(tmp_path / name, content)
    assert not posts
    assert cause in broken.reason


def test_the_row_reader_names_a_file_that_it_refuses(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n")
    with pytest.raises(VaxlabelError, match=r"a\.csv: found no header"):
        list(read_rows(tmp_path / "a.csv"))


def test_a_cut_gzip_file_gives_what_it_has_and_says_so(tmp_path):
    found = read(tmp_path / "a.csv.gz", gzip.compress(b"text,date\na,3/25/21\nb,\n")[:-8])
    assert (found.texts, found.broken_lines) == (["a", "b"], [0])


def test_a_value_over_the_limit_spoils_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_ROW_CHARACTERS", 1000)
    found = read(tmp_path / "a.jsonl", as_lines({"text": "x" * 5_000_000}, {"text": "good"}))
    assert (found.texts, found.broken_lines) == (["good"], [1])
    assert "over the limit" in found.broken[0].reason


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=4)


@given(
    st.lists(st.dictionaries(st.text(), VALUES, max_size=3)), st.sampled_from([None, 1]), st.integers(1, 9)
)
def test_json_may_be_split_anywhere(records, indent, size):
    text = json.dumps(records, indent=indent)
    blocks = (text[start : start + size] for start in range(0, len(text), size))
    assert [row.cells for row in json_values.json_rows(blocks)] == records


def test_an_array_streams():
    def blocks():
        yield 'window.YTD.tweets.part0 = [{"a": 1}, {"a"'
        pytest.fail("read too far")

    assert next(json_values.json_rows(blocks())).cells == {"a": 1}


@pytest.mark.parametrize(
    "sent", [b'{"text": "a"}\n{"te', b"id,text\n1,a\n2,", '{"text": "a", "é": 1}\n{"'.encode()]
)
def test_a_pipe_gives_each_post_as_it_arrives(tmp_path, sent):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDWR), "wb", buffering=0) as writer:
        writer.write(sent)
        posts, got = read_posts([pipe], print), []
        reader = threading.Thread(target=lambda: got.append(next(posts).text), daemon=True)
        reader.start()
        reader.join(30)
        assert got == ["a"]


def test_an_unquoted_tsv_keeps_its_quotes_and_its_rows(tmp_path):
    texts = ['"Safe" they said', '"never again', "fine", 'my jab 5"', '"last']
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert read(tmp_path / "a.tsv", content).texts == texts


def test_a_lone_column_is_not_split(tmp_path):
    assert read(tmp_path / "a.csv", 'text\nyes, but\n"no; never"\n').texts == ["yes, but", "no; never"]


def test_rs_spelling_of_a_round_id_and_a_repeated_name_that_is_not_the_texts(tmp_path):
    [post] = read(tmp_path / "a.csv", '"id","text","comment","comment"\n1e+05,"a","b","c"\n').posts
    assert post == Post(id="100000", text="a", meta={"comment": "b", "comment_4": "c"})


def test_missing_values_rounded_ids_and_cut_text(tmp_path):
    found = read(tmp_path / "a.csv", "id,text,full_text,lang,repost_of\n1.37E+18,cut…,whole,NA,NULL\n")
    assert found == ([Post(text="whole", meta={"rounded_id": "1.37E+18"})], [], {ROUNDED_IDS: 1})


def test_named_columns_win_and_all_others_travel_in_meta(tmp_path):
    content = "No,My Post,text,date,note,note\n7,mine,other,soon,a,b\n"
    [post] = read(tmp_path / "a.csv", content, columns=Columns("my post", "no", "")).posts
    meta = {"text": "other", "date": "soon", "note": "a", "note_6": "b"}
    assert post == Post(id="7", text="mine", meta=meta)


def test_a_folder_gives_its_files_of_posts_in_order(tmp_path):
    wanted = ["data/tweets.js", "day2.csv", "day10.jsonl.gz"]
    others = ["README.txt", "a.png", "~$a.xlsx", ".git/a.json", "data/direct-messages.js"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    (tmp_path / "being-written.jsonl").touch()
    assert input_files([tmp_path]) == [tmp_path / name for name in wanted]


def test_a_link_to_a_folder_is_followed_but_not_in_circles(tmp_path):
    for name in ("given", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "link").symlink_to(tmp_path / ("elsewhere" if name == "given" else "given"))
    (tmp_path / "elsewhere/a.csv").write_text("x")
    assert input_files([tmp_path / "given"]) == [tmp_path / "given/link/a.csv"]
