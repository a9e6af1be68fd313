import pytest
from hypothesis import given
from hypothesis import strategies as st

from vaxlabel_shared.language import detect_language


@pytest.mark.parametrize(
    ("text", "tag", "language"),
    [
        ("I had my second dose this morning and I feel fine", "de", "en"),
        ("Je ne veux pas de ce vaccin, il a été fait trop vite", "en", "fr"),
        ("今日Pfizer打った", None, "ja"),
        ("我今天打了疫苗，感觉很好，没有任何副作用", None, "zh"),
        ("whatever you say about the vaccine ¯\\_(ツ)_/¯", None, "en"),
        ("i'll get my jab soon, u always gotta attitude", None, "en"),
        ("#StopTheMandates #NoVaccineForMe", None, "en"),
        ("No vax no mandates", "en", "en"),
        ("No mandates.", None, "en"),
        ("𝐕𝐚𝐜𝐜𝐢𝐧𝐞𝐬 𝐚𝐫𝐞 𝐩𝐨𝐢𝐬𝐨𝐧", None, "en"),
        ("Ich will diese Impfung nicht", None, "de"),
        ("No quiero la vacuna", None, "es"),
        ("疫苗有副作用", None, "zh"),
        ("接種完了", None, "ja"),
        ("RT @a_long_handle: 怖い pic.twitter.com/a www.example.org/b &gt;&gt;", None, "ja"),
        ("nope 😷😷😷😷💉💉💉💉🙄🙄🙄🙄", None, "en"),
        ("💉💉", "en-US", "en"),
        ("💉💉", ["und", "JA"], "ja"),
        ("https://t.co/abc", "und", "und"),
    ],
)
def test_the_text_decides_unless_it_says_too_little(text, tag, language):
    assert detect_language(text, tag) == language


@given(st.text())
def test_any_text_gets_a_code(text):
    assert 2 <= len(detect_language(text)) <= 3


def test_no_character_upsets_the_detector():
    every = "".join(chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000)
    assert all(detect_language(every[start : start + 500]) for start in range(0, len(every), 500))
