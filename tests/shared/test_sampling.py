from collections import Counter
from datetime import datetime, timedelta

import pytest

from tests.support.reading import read
from vaxlabel_shared.formats.posts import NOT_SAMPLED
from vaxlabel_shared.formats.sampling import Sampling
from vaxlabel_shared.records import Post

TWO_DAYS = [datetime(2021, 12, 1) + timedelta(minutes=minute) for minute in range(2 * 1440)]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("#CovidVaccine today", True),
        ("got my JAB.", True),
        ("今日ﾜｸﾁﾝ打った", True),
        ("今日Moderna打った", True),
        ("my flu\nshot", True),
        ("a hijab from Punjab", False),
        ("look https://t.co/aVaX1", False),
    ],
)
def test_the_vaccine_list(text, kept):
    assert Sampling(vaccine_keywords=True).keeps(Post(text=text)) == kept


def test_keywords_match_in_any_case_and_width_and_the_rest_are_counted(tmp_path):
    found = read(
        tmp_path / "a.txt", "ＰＦＩＺＥＲ\nモデルナ\nc++\nc\n", sampling=Sampling(("Pfizer", "ﾓﾃﾞﾙﾅ", "C++"))
    )
    assert (len(found.posts), found.notes) == (3, {NOT_SAMPLED: 1})


def sampled(text, *keywords, seed=0, spell=datetime.isoformat):
    sampling = Sampling(keywords, minutes_per_day=15, seed=seed)
    return {at for at in TWO_DAYS if sampling.keeps(Post(text=text, created_at=spell(at)))}


def test_each_day_and_keyword_has_its_own_seeded_minutes():
    pfizer, moderna = sampled("pfizer", "pfizer", "moderna"), sampled("moderna", "pfizer", "moderna")
    assert Counter(at.day for at in pfizer) == Counter(at.day for at in sampled("any")) == {1: 15, 2: 15}
    assert len({at.time() for at in pfizer}) > 15
    assert moderna != pfizer == sampled("pfizer", "Pfizer") != sampled("pfizer", "pfizer", seed=1)
    assert sampled("pfizer or moderna", "pfizer", "moderna") == pfizer | moderna


def test_a_moment_is_sampled_whichever_zone_it_is_given_in():
    assert sampled("a") == sampled("a", spell=lambda at: f"{at + timedelta(hours=9, seconds=59)}+09:00")


def test_a_post_with_no_time_of_day_is_reported(tmp_path):
    found = read(tmp_path / "a.csv", "text,date\na,2021-12-01\nb,\n", sampling=Sampling(minutes_per_day=1440))
    assert found.broken_lines == [2, 3]
