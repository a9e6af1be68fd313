"""Text cleaning, the same for training and serving.

A model's folder names its recipe, so a released recipe must never change what it returns:
add another instead.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

import emoji

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,10};)")
# These start with a plain character or set and look behind from there, which `re` scans for far faster.
_LINK = re.compile(
    r"[hHwWpP<](?=[tTwWuU]|(?i:i))"
    r"(?i:(?:(?<=h)ttps?://|(?<=w)(?<![a-z0-9]w)ww\.(?=[a-z0-9])|(?<=p)ic\.twitter\.com/)[!-~]*|(?<=<)url>)"
)
# Bluesky and Mastodon handles end in a domain; "@CDCgov.Vaccines work" does not.
_DOMAIN = r"(?:(?:[.-][a-z0-9]+){0,5}\.(?:social|com|org|net|app|io|dev|online|gov|edu|uk|jp)\b)"
_MENTION = re.compile(rf"@(?<![A-Za-z0-9]@)(?!\d+\b)\w+(?:@\w[\w-]*)?{_DOMAIN}?:?", re.ASCII)
_HASHTAG = re.compile(r"#(\w+)")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")
# The emoji library walks a string in Python, so it only gets the runs that could hold one.
_EMOJI_RUN = re.compile(
    "(?:[#*0-9]\ufe0f?\u20e3|[\xa9\xae\u200d\u203c-\u2bff\u3030\u303d\u3297\u3299\ufe0f"
    "\U0001f000-\U0001faff\U000e0020-\U000e007f]){1,200}"
)
_PIECE_CHARACTERS = 500
_PIECE = re.compile(rf".{{1,{_PIECE_CHARACTERS}}}\S{{0,100}}", re.DOTALL)
_SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
_CONTRACTION = re.compile(r" ' (?=(?:s|t|m|d|re|ve|ll|all)\b)", re.IGNORECASE)
_IN_NUMBER = re.compile(r"(?<=\d) (?:(,) (?=\d{3}\b)|([.:]) (?=\d))")
_NEEDLESS_SPACE = re.compile(r" (?=[-/.,!?:;%)\]])|(?<=[-/(\[$]) ")
_LONG_REPEAT = re.compile(r"(\D)\1{3,}")
_NOT_A_WORD = re.compile(r"[\W_]+")


@lru_cache(maxsize=4096)
def _name_emoji(run: str) -> str:
    named = emoji.demojize(_SKIN_TONE.sub("", run), delimiters=("\n", "\n"))
    if "\n" not in named:
        return named
    names = dict.fromkeys(named.replace("_", " ").split("\n"))
    return f" {' '.join(names)} "


def strip_markup(text: str) -> str:
    """Decode HTML entities, and drop links and mentions."""
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    text = _LINK.sub(" ", text)
    if text.startswith("RT @") and _MENTION.match(text, len("RT ")):
        text = text.removeprefix("RT ")
    return _MENTION.sub(" ", text).replace("<user>", " ")


def normalise(text: str) -> str:
    """NFKC, piece by piece, since it takes quadratic time over a long run of combining marks."""
    if len(text) <= _PIECE_CHARACTERS:
        return unicodedata.normalize("NFKC", text)
    return _PIECE.sub(lambda piece: unicodedata.normalize("NFKC", piece[0]), text)


@lru_cache(maxsize=4096)
def _hashtag_words(tag: str) -> str:
    return f" {_WORD_BREAK.sub(' ', tag)}"


def split_hashtags(text: str) -> str:
    return _HASHTAG.sub(lambda tag: _hashtag_words(tag[1]), text) if "#" in text else text


def _plain_words(text: str) -> str:
    text = strip_markup(text)
    if not text.isascii():
        text = _EMOJI_RUN.sub(lambda run: _name_emoji(run[0]), text)
        text = normalise(text).translate(_PLAIN_PUNCTUATION)
    return _INVISIBLE.sub("", text)


def _respace(text: str) -> str:
    """Space punctuation by rule, whatever the author did.

    CAVES is published as "It ' s bad ." and holds only anti-vaccine tweets, so a model would
    otherwise learn that spacing is a stance.
    """
    text = " ".join(" ".join(_PUNCTUATION.split(text)).split())
    text = _CONTRACTION.sub("'", text)
    text = _IN_NUMBER.sub(r"\1\2", text)
    return _LONG_REPEAT.sub(r"\1\1\1", _NEEDLESS_SPACE.sub("", text))


def social(text: str) -> str:
    """Keep the words, case and punctuation; spell out hashtags and emoji."""
    return _respace(split_hashtags(_plain_words(text)))


def bare_words(text: str) -> str:
    """VaxTweetClassifier's cleaning: lower case, and no punctuation."""
    return _NOT_A_WORD.sub(" ", _plain_words(text).lower()).strip()


RECIPES: dict[str, Callable[[str], str]] = {
    "social": social,
    "bare-words": bare_words,
    "none": str.strip,
}
