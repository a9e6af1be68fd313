"""Which language a post is in. Its own tag is often wrong, so that counts only when CLD2 is unsure."""

import re
from functools import lru_cache

import pycld2

from vaxlabel_shared.cleaning import normalise, split_hashtags, strip_markup

UNDETERMINED = "und"

# Twitter's and ISO's codes for "none", and CLD2's joke languages.
_NOT_A_LANGUAGE = re.compile(r"un|xx|und|zxx|mul|mis|art|q[a-t][a-z]|zz[a-z]|tlh")
_CODE = re.compile(r"\s*([a-z]{2,3})(?![a-z])")
# Turns ASCII's punctuation into spaces, many times faster than a pattern would.
_ASCII_LETTERS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("'") else 32 for byte in range(256)
)
_OTHER_SYMBOLS = re.compile(r"[^\x00-\x7f\w\u2019\u0300-\u036f\u0900-\u0eff]")
_TAG_CHARACTERS = 16
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]")
_HAN = re.compile("[\u4e00-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]+")
# Below this much UTF-8 CLD2 calls its guesses reliable when they are not.
_FEWEST_TELLING_BYTES = 40
# Old and long codes. What CLD2 calls Scots is nearly always informal English.
_USUAL_CODES = {"iw": "he", "in": "id", "jw": "jv", "eng": "en", "sco": "en", "jpn": "ja", "jp": "ja"}


def language_code(tag: str | list[str] | None) -> str | None:
    """`en-US` and `["EN"]` are both `en`; `und` and the like are no language."""
    for each in [tag] if isinstance(tag, str) else tag or []:
        if code := _code(each[:_TAG_CHARACTERS]):
            return code
    return None


@lru_cache(maxsize=1024)
def _code(tag: str) -> str | None:
    if (match := _CODE.match(tag.lower())) and not _NOT_A_LANGUAGE.fullmatch(match[1]):
        return _USUAL_CODES.get(match[1], match[1])
    return None


def detect_language(text: str, tag: str | list[str] | None = None) -> str:
    words = _words(text)
    if not words.isascii() and _KANA.search(words) and _is_japanese(words):
        return "ja"
    reliable, _, guesses = pycld2.detect(words, isPlainText=True)
    found = _code(guesses[0][1])
    if found and reliable and len(words.encode()) >= _FEWEST_TELLING_BYTES:
        return found
    return language_code(tag) or _best_guess(words) or found or UNDETERMINED


def _words(text: str) -> str:
    text = split_hashtags(strip_markup(text))
    if not text.isascii():
        text = _OTHER_SYMBOLS.sub(" ", normalise(text))
    return b" ".join(text.encode().translate(_ASCII_LETTERS).split()).decode()


def _is_japanese(words: str) -> bool:
    """Only Japanese has kana, but a lone one in English is a face and a few in Chinese are a name."""
    kana, han = len(_KANA.findall(words)), len(_HAN.findall(words))
    return kana * 8 >= han and kana + han > len(_LATIN_WORD.findall(words))


def _best_guess(words: str) -> str | None:
    """A few plain letters are English unless they clearly are not. CLD2 needs both hints for that."""
    plain = words.replace("\u2019", "").isascii()
    hints = {"hintLanguage": "en", "hintLanguageHTTPHeaders": "en,ja"} if plain else {}
    guesses = pycld2.detect(words, isPlainText=True, bestEffort=True, **hints)[2]
    return language_code(guesses[0][1])
