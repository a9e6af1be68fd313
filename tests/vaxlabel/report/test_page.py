import json

import polars as pl
import pytest

from tests.support.made_up_results import (
    MONDAY,
    WORDS,
    as_lines,
    result,
    saved_tables,
    stream,
    study_of,
    visible_text,
)
from tests.support.processes import vaxlabel
from vaxlabel.analysis.options import View
from vaxlabel.analysis.vaccinations import Figures
from vaxlabel.report.page import content
from vaxlabel_workers.models.folder import SHIPPED

MEASURED = json.loads((SHIPPED / "concern-fast" / "measured.json").read_text())
DAYS = pl.date_range(MONDAY, MONDAY.replace(day=12), eager=True)
FIGURES = Figures(
    "Utopia", pl.DataFrame({"day": DAYS, "measure": "doses", "value": [1.0, 5, 2] * 4}), ["doses"]
)


def changed(results, **fields):
    return [each | fields for each in results]


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (stream(1), "Nothing can be said of trends"),
        (changed(stream(1), created_at=None), "without dates"),
        ([result(day=day) for day in range(12)], "None of 12 original posts was labelled hesitant"),
        (
            [result(concerns=["none"], day=day) for day in range(3)],
            "No hesitant post gives one of the listed",
        ),
        ([result("💉", ["rushed"])], "1 original post, 1 Mar 2021"),
        (changed(stream(12, 3), emotions=None), "The commonest, as a share"),
        ([result(concerns=None, day=day, joy=day / 9) for day in range(12)], "No concern model covered"),
        ([result(concerns=None, emotions=None, day=day) for day in range(3)], "No concern model covered"),
        (changed(stream(2), repost_of="1"), "no original posts"),
        ([], "no original posts"),
        (
            [result(day=0), result(concerns=None, day=None), result(created_at="0001-01-01")],
            "1 post without a date",
        ),
        (
            [
                result("Too dear", ["cost"], day, labels=["cost"], stance=None, stance_scores=None)
                for day in range(9)
            ],
            "This model gives no stance",
        ),
        (changed(stream(3), stance="pro"), "without the gate"),
        (changed(stream(1), created_at=None, received_at="2021-03-01T00:00:00Z"), "time of arrival"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_unusual_results_give_a_sensible_page(results, expected):
    study = study_of(results, figures=FIGURES, compare=("Moderna", "Pfizer"), meta_columns=("region",))
    page = content(study)
    assert expected in visible_text(page)
    assert not {"nan", "nan%", "NaN", "inf", "null"} & set(visible_text(page).split())
    assert "NaN" not in page


def test_a_new_model_is_marked_and_is_no_rise():
    before = [result(concerns=["rushed"] * (n < 1), day=day) for day in range(14) for n in range(10)]
    after = [result(concerns=["rushed"] * (n < 7), day=day) for day in range(14, 21) for n in range(10)]
    assert "Rising now, by more than chance explains: " in content(study_of(before + after))
    study = study_of(before + changed(after, models={"concern": "new@2", "emotion": "made-up@2"}))
    page = content(study)
    assert "No concern rose" in page
    assert "The concern model changed to new@2 on 15 Mar 2021" in page
    assert '"new model"' in page
    assert study.over_time.filter(period=MONDAY.replace(day=15))["change"].count() == 0


def test_only_a_measured_models_share_is_corrected():
    def page(model, hesitant=500, view=None):
        posts = [result(concerns=["rushed"] * (n < hesitant), model=model) for n in range(1000)]
        return content(study_of(posts, view=view))

    anti, *others = (MEASURED["gate"][each] for each in ("anti", "neutral", "pro"))
    false_rate = sum(each["passed"] for each in others) / sum(each["posts"] for each in others)
    expected = (0.5 - false_rate) / (anti["passed"] / anti["posts"] - false_rate)
    assert f"the share is about {expected:.0%}" in page(MEASURED["model"])
    assert "Measured accuracy" in page(MEASURED["model"])
    assert "the share is uncorrected" in page("concern-fast@000000000000")
    assert "probably at most" in (few := page(MEASURED["model"], hesitant=5))
    assert "<td>at most " in few
    assert "orrected for the model" not in page(MEASURED["model"], view=View(concern="rushed"))


@pytest.mark.parametrize(
    ("last_day", "expected"),
    [(10, "10 original posts: 50% fewer than the day before."), (20, "20 original posts.")],
)
def test_the_latest_days_volume_is_compared_with_the_day_before(last_day, expected):
    assert f"{expected} The last day" in visible_text(content(study_of(stream(2)[: 20 + last_day])))


def test_a_new_rumour_shows_in_its_own_words_without_handles():
    rumour = [
        result(
            f"{WORDS[n]} {WORDS[n - 1]}: magnetic forks stick! {WORDS[n - 5]} {WORDS[n - 9]}", ["none"], 27
        )
        for n in range(8)
    ]
    spam = "@Ann_Lee @bob.bsky.social Read what they hide from us all, ann@example.org x.com/Ann_Lee/status/1"
    copies = [result(f"{spam} {word}", ["pharma"]) for word in WORDS]
    page = content(study_of(stream() + rumour + copies))
    tables = saved_tables(page)
    assert tables["no-listed-reason-in-the-last-7-days-phrases"][0]["phrase"] == "magnetic forks stick"
    (example,) = tables["pharma-posts"]
    assert example["text"].startswith("'@user @user Read what they hide from us all, @user [link]")
    assert example["near_duplicates"] == str(len(WORDS) - 1)
    assert not [name for name in ("ann_lee", "bsky", "example.org") if name in page.lower()]
    assert "@Ann_Lee" in content(study_of(copies, show_handles=True))


def test_breakdowns_count_each_group_and_japanese_parts_of_speech():
    japanese = [result("ﾜｸﾁﾝを打った。", None, lang="ja", meta={"region": "=cmd"})] * 2
    english = [result("J&amp;J vaccine", ["rushed"]), result("VACCINES https://t.co/j&j")]
    study = study_of(
        japanese + english, keywords=("j&j", "ワクチン", "vaccine", "flu"), meta_columns=("region",)
    )
    tables = saved_tables(content(study))

    def counts(name, column="originals"):
        return {row["group"]: row[column] for row in tables[f"posts-by-{name}"]}

    assert counts("keyword") == {"all posts": "4", "j&j": "1", "ワクチン": "2", "vaccine": "2", "flu": "0"}
    assert counts("language", "no_concern_model") == {"English": "0", "Japanese": "2"}
    assert counts("language", "hesitant_share") == {"English": "0.5", "Japanese": ""}
    assert counts("region") == {"(no value)": "2", "'=cmd": "2"}
    assert "noun" in [row["in_english"] for row in tables["the-commonest-parts-of-speech-in-japanese"]]


def test_concerns_that_come_together_and_their_emotions():
    posts = [result(concerns=["pharma", "political"], joy=0)] * 3 + [result(concerns=["pharma"], joy=2)]
    tables = saved_tables(content(study_of([*posts, *[result(concerns=["rushed"])] * 4, result()])))
    (pair,) = tables["the-commonest-pairs-of-concerns"]
    assert (pair["posts"], pair["share"], pair["times_chance"]) == ("3", "0.75", "2.0")
    joy = {
        row["group"]: row["mean"]
        for row in tables["the-reader-s-emotions-in-each-concern"]
        if row["emotion"] == "joy"
    }
    assert (joy["concern:pharma"], joy["concern:political"]) == ("0.5", "0.0")


def test_a_view_keeps_only_its_posts():
    view = View(since=MONDAY.replace(day=2), until=MONDAY.replace(day=3), meta=(("region", "north"),))
    assert len(study_of(stream(5), view=view, meta_columns=("region",)).posts) == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "results.jsonl"], ".html"),
        (["--timezone", "Tokio"], "Asia/Tokyo"),
        (["--country", "Japan"], "--vaccinations"),
        (["--by", "Region"], "no result has 'Region'"),
    ],
)
def test_the_command_refuses_mistakes_and_writes_nothing(tmp_path, options, message):
    (results := tmp_path / "results.jsonl").write_bytes(lines := as_lines(stream(1)))
    assert message in vaxlabel("report", results, *options, cwd=tmp_path, expect=2).stderr
    assert (list(tmp_path.iterdir()), results.read_bytes()) == ([results], lines)
