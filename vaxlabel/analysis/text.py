"""The text of posts, as it is searched, compared and shown."""

from collections import Counter
from dataclasses import dataclass
from importlib.util import find_spec

import polars as pl

_LINK = r"(?:https?://|www\.|pic\.twitter\.com/)[!-~]+"
# A link may come without its scheme, and name its author in the path.
_BARE_LINK = r"(?-u:\b)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}/[!-~]+"
_EMAIL = r"[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
# Japanese follows a handle with no space, so a Latin handle ends with the Latin letters.
_HANDLE = r"[@＠](?:[\p{Latin}\d_]+(?:[.@-][\p{Latin}\d_]+)*|\w+)"
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
REPOST_MARK = r"^RT @\w"

_TAGGED_POSTS = 3000
_TAGGED_CHARACTERS = 2000
_COMMONEST_PARTS = 5
_UNIDIC_IN_ENGLISH = {
    "名詞": "noun",
    "代名詞": "pronoun",
    "動詞": "verb",
    "助動詞": "auxiliary verb",
    "助詞": "particle",
    "形容詞": "adjective",
    "形状詞": "adjectival noun",
    "副詞": "adverb",
    "接頭辞": "prefix",
    "接尾辞": "suffix",
    "補助記号": "punctuation",
    "記号": "symbol",
}


def folded(text: pl.Expr) -> pl.Expr:
    """Without links, and with no difference of letter case or width."""
    plain = text.str.replace_all(_LINK, " ").str.replace_many(_ENTITIES)
    not_ascii = pl.when(text.str.len_bytes() > text.str.len_chars()).then(plain)  # normalising is slow
    return not_ascii.str.normalize("NFKC").fill_null(plain).str.to_lowercase()


def holds(folded_text: pl.Expr, keyword: str) -> pl.Expr:
    wanted = pl.Series([keyword]).str.normalize("NFKC").str.to_lowercase().item()
    return folded_text.str.contains(wanted, literal=True)


def without_handles(folded_text: pl.Expr) -> pl.Expr:
    return folded_text.str.replace_all(_HANDLE, "").str.strip_chars()


def for_display(text: pl.Expr, show_handles: bool) -> pl.Expr:
    text = text.str.replace_many(_ENTITIES)
    if show_handles:
        return text
    unlinked = text.str.replace_all(f"(?i){_LINK}|{_BARE_LINK}", "[link]")
    return unlinked.str.replace_all(f"{_EMAIL}|{_HANDLE}", "@user")


@dataclass(frozen=True)
class JapaneseWords:
    posts: int
    mean_tokens: float
    commonest: pl.DataFrame


def japanese_words(texts: pl.Series) -> JapaneseWords | None:
    """Tokens and parts of speech by UniDic, in a sample. None without the `japanese` extra."""
    if not (find_spec("fugashi") and find_spec("unidic_lite")):
        return None
    import fugashi

    tagger = fugashi.Tagger()
    sample = texts.sample(min(len(texts), _TAGGED_POSTS), seed=0).str.head(_TAGGED_CHARACTERS)
    parts = Counter(word.feature_raw.partition(",")[0] for text in sample for word in tagger(text))
    rows = [
        (part, _UNIDIC_IN_ENGLISH.get(part), count, count / parts.total())
        for part, count in parts.most_common(_COMMONEST_PARTS)
    ]
    commonest = pl.DataFrame(rows, ["part_of_speech", "in_english", "tokens", "share"], orient="row")
    return JapaneseWords(len(sample), parts.total() / len(sample), commonest)
