"""The posts that a speed benchmark runs on."""

import random
from pathlib import Path

from vaxlabel_shared.cleaning import social
from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.language import detect_language

# Within one window, so that no peer has to cut a post short.
_MOST_CHARACTERS = 350


def distinct_english(file: Path, count: int) -> list[str]:
    """A seeded sample of posts that still differ once cleaned."""
    texts = [post.text for post in read_posts([file], lambda path, row: None)]
    random.Random(0).shuffle(texts)
    chosen: dict[str, str] = {}
    for text in texts:
        if len(cleaned := social(text)) <= _MOST_CHARACTERS and detect_language(text) == "en":
            chosen[cleaned] = text
        if len(chosen) == count:
            return list(chosen.values())
    raise SystemExit(f"{file} has {len(chosen):,} distinct English posts, and {count:,} are needed")
