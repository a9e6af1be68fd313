"""Dates, as people and their programs spell them in a file."""

import pytest

from tests.support.reading import read
from vaxlabel_shared.formats.posts import UNREAD_DATES
from vaxlabel_shared.records import Post


@pytest.mark.parametrize(
    ("telling", "options", "days"),
    [
        ("3/25/21 9:00", {}, ["2021-03-04", "2021-03-25T09:00:00", "2021-05-06"]),
        ("31-3-2021", {}, ["2021-04-03", "2021-03-31", "2021-06-05"]),
        ("NA", {"date_order": "dmy"}, ["2021-04-03", None, "2021-06-05"]),
        ("NA", {}, [None]),
    ],
)
def test_a_files_other_dates_show_which_is_the_day(tmp_path, telling, options, days):
    found = read(tmp_path / "a.csv", f"text,Date\na,3/4/21\nb,{telling}\nc,5/6/21\n", **options)
    assert [post.created_at for post in found.posts] == days
    assert ["ambiguous" in row.reason for row in found.broken] == [True] * (3 - len(days))


def test_rows_keep_their_order_while_they_wait_for_a_telling_date(tmp_path):
    days = [3] * 100 + [25] + [3] * 100
    found = read(
        tmp_path / "a.csv", "text,date\n" + "".join(f"{n},{day}/4/2021\n" for n, day in enumerate(days))
    )
    assert [(post.text, post.created_at) for post in found.posts] == [
        (str(n), f"2021-04-{day:02}") for n, day in enumerate(days)
    ]


def test_a_date_in_the_other_order_is_reported(tmp_path):
    [broken] = read(tmp_path / "a.csv", "text,date\na,25/3/2021\nb,3/25/2021\n").broken
    assert (broken.line, "another order" in broken.reason) == (3, True)


@pytest.mark.parametrize(
    ("spelling", "iso"),
    [
        ("25.03.2021 14:30", "2021-03-25T14:30:00"),
        ("25-Mar-21", "2021-03-25"),
        ("2021/3/25 9:05", "2021-03-25T09:05:00"),
        ("2021年3月25日(木) 午後2時30分", "2021-03-25T14:30:00"),
        ("12:30 AM · Mar 25, 2021", "2021-03-25T00:30:00"),
        ("Thursday, March 25, 2021 at 2pm", "2021-03-25T14:00:00"),
        ("Thu, 25 Mar 2021 14:30:00 -0330", "2021-03-25T14:30:00-03:30"),
        ("2021-03-25 14:30:00.25 UTC", "2021-03-25T14:30:00.250000Z"),
        ("44280.5", "2021-03-25T12:00:00"),
        ("44280,5", "2021-03-25T12:00:00"),
        ("2021-03-25 14.30", "2021-03-25T14:30:00"),
        ("25.3.2021 14.30.05", "2021-03-25T14:30:05"),
        ("202103251430", "2021-03-25T14:30:00"),
        ("1616682600000", "2021-03-25T14:30:00Z"),
        ("2021年３月25日 14:30:00 +09:00", "2021-03-25T14:30:00+09:00"),
        *[(each, None) for each in ("March 2021", "30:00.0", "2021-02-30 10:00:00", "25/3/2021 25:00")],
        *[(each, None) for each in ("030421", "2021-03-25+09:00", "1.61668E+12")],
    ],
)
def test_date_spellings(tmp_path, spelling, iso):
    found = read(tmp_path / "a.csv", f'text,created_at\na,"{spelling}"\n')
    assert ([post.created_at for post in found.posts], found.broken_lines) == (
        ([iso], []) if iso else ([], [2])
    )


def test_the_time_of_day_may_have_its_own_column(tmp_path):
    content = "text,Date,Time\na,3/4/2021,2:30 PM\nb,25/4/2021,noon\nc,25/4/2021 9:00,10:00\n"
    times = [post.created_at for post in read(tmp_path / "a.csv", content).posts]
    assert times == ["2021-04-03T14:30:00", "2021-04-25", "2021-04-25T09:00:00"]


def test_a_column_that_only_sounds_like_a_date_costs_no_post(tmp_path):
    found = read(tmp_path / "a.csv", "text,Date\na,week 3\n")
    assert found == ([Post(text="a", meta={"unread_date": "week 3"})], [], {UNREAD_DATES: 1})
