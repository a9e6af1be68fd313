"""The names of the posts frame's columns that depend on the models and on the user's choices.

A flag is null, not false, where the post's model does not give that label.
"""

import polars as pl

from vaxlabel_shared.labels import HESITANT, PERSPECTIVES

CONCERN_FLAG = "concern:"
STANCE_FLAG = "stance:"
KEYWORD_FLAG = "keyword:"
CONCERN_SCORE = "score_"
HESITANT_FLAG = STANCE_FLAG + HESITANT
HESITANT_SCORE = f"stance_{HESITANT}"
EMOTION_SCORES = tuple(f"{perspective}_" for perspective in PERSPECTIVES)


def starting(frame: pl.DataFrame, *prefixes: str) -> list[str]:
    return [column for column in frame.columns if column.startswith(prefixes)]


def concern_flags(posts: pl.DataFrame) -> list[str]:
    return starting(posts, CONCERN_FLAG)


def emotion_scores(posts: pl.DataFrame) -> list[str]:
    return starting(posts, *EMOTION_SCORES)


def keyword_flag(keyword: str) -> str:
    return KEYWORD_FLAG + keyword.lower()
