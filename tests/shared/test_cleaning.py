import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaxlabel_shared.cleaning import RECIPES, bare_words, social


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("RT @someone: read this https://t.co/abc123", "read this"),
        ("#VaccineSideEffects are real", "Vaccine Side Effects are real"),
        ("J&amp;amp;J &lt;3", "J & J < 3"),
        ("ｖａｃｃｉｎｅ ﾜｸﾁﾝ", "vaccine ワクチン"),
        ("done 💉💉💉", "done syringe"),
        ("ok 👍🏽", "ok thumbs up"),
        ("zero\u200bwidth", "zerowidth"),
        ("Awww...vaccines", "Awww... vaccines"),
        ("Thanks @CDCgov.Vaccines work", "Thanks. Vaccines work"),
        ("@jo-b.bsky.social @jo@mastodon.social www.example.org/a hi", "hi"),
        ("nooooooo!!!!!!", "nooo!!!"),
        ("1,000,000 doses at 94.5%", "1,000,000 doses at 94.5%"),
        ("接種したhttps://t.co/abcけど痛い", "接種した けど痛い"),
    ],
)
def test_social(raw, cleaned):
    assert social(raw) == cleaned


def test_pretokenised_text_cannot_be_told_from_typed_text():
    assert social("It ’ s not safe , is it ? ( no )") == social("It's not safe, is it? (no)")


def test_the_papers_recipe():
    assert bare_words("@doc NO, thanks! 😡 http://x.co/1") == "no thanks enraged face"


@given(st.text(), st.sampled_from(list(RECIPES)))
def test_any_text_is_cleaned_to_trimmed_unicode(text, recipe):
    cleaned = RECIPES[recipe](text)
    assert cleaned.encode().decode() == cleaned.strip()
