import json
import tracemalloc

import pytest

from vaxlabel_shared.records import MAX_JSON_VALUES, MAX_TEXT_CHARACTERS, BadPostError, parse_json, parse_post


def nested(depth):
    return {"inner": nested(depth - 1)} if depth else {}


def test_ids_stay_whole_and_other_fields_travel_in_meta():
    post = parse_post({"id": 1371234567890123457, "text": "hello", "region": "north", "meta": {"wave": 2}})
    assert (post.id, post.meta) == ("1371234567890123457", {"region": "north", "wave": 2})


@pytest.mark.parametrize(
    ("spelling", "iso"),
    [
        ("2021-03-25", "2021-03-25"),
        ("2021-03-25 14:30:00+00:00", "2021-03-25T14:30:00Z"),
        ("Thu Mar 25 14:30:00 +0000 2021", "2021-03-25T14:30:00Z"),
        (1616682600, "2021-03-25T14:30:00Z"),
        ("1616682600000", "2021-03-25T14:30:00Z"),
        ("25/03/2021 14:30", "2021-03-25T14:30:00"),
        ("3/25/2021 2:30 PM", "2021-03-25T14:30:00"),
        ("3/25/21", "2021-03-25"),
        ("Thu Mar 25 2021 10:00:00 GMT+0900 (Japan Standard Time)", "2021-03-25T10:00:00+09:00"),
        ("2021-03-25 10:00 UTC+9", "2021-03-25T10:00:00+09:00"),
        ("2021-03-25 10:00:00 EST", "2021-03-25T10:00:00-05:00"),
        ("2021/3/4", "2021-03-04"),
        ("2021年3月4日", "2021-03-04"),
        ("4 March 2021", "2021-03-04"),
    ],
)
def test_usual_date_spellings(spelling, iso):
    assert parse_post({"text": "a", "created_at": spelling}).created_at == iso


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ("text", "expected an object"),
        ({}, "text: is missing"),
        ({"text": " \n"}, "text: is empty"),
        ({"text": 5}, "text: "),
        ({"text": "a\udcff"}, "not valid UTF-8"),
        ({"text": "a" * (MAX_TEXT_CHARACTERS + 1)}, "at most 100000"),
        ({"text": "a", "id": 1.37e18}, "lost digits"),
        ({"text": "a", "created_at": "03/04/2021"}, "ambiguous"),
        ({"text": "a", "created_at": "21/03/25"}, "ambiguous"),
        ({"text": "a", "created_at": "2021-03-25 10:00 CST"}, "cannot read"),
        ({"text": "a", "created_at": "10:" + "1" * 40}, "cannot read"),
        ({"text": "a", "created_at": "soon"}, "cannot read"),
        ({"text": "a", "meta": nested(40)}, "nested"),
        ({"text": "a", "note": "x" * 2_000_000}, "over the limit"),
    ],
)
def test_a_bad_post_says_what_is_wrong(fields, reason):
    with pytest.raises(BadPostError, match=reason):
        parse_post(fields)


@pytest.mark.parametrize("value", [b"[]", b"1", rb'"\""'])
def test_json_with_too_many_values_is_refused_before_it_is_parsed(value):
    raw = b"[%b]" % b",".join([value] * (MAX_JSON_VALUES + 1))
    tracemalloc.start()
    try:
        with pytest.raises(BadPostError, match="JSON values"):
            parse_json(raw, "batch")
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_commas_and_brackets_in_text_are_not_values():
    texts = ['",[{' * 1000] * (MAX_JSON_VALUES // 1000)
    assert parse_json(json.dumps(texts).encode(), "batch") == texts
