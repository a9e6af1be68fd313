"""The label sets of the shipped models. A model's own folder has the last word."""

from typing import Literal

Task = Literal["concern", "emotion"]
Quality = Literal["fast", "best"]

TASKS: tuple[Task, ...] = ("concern", "emotion")

HESITANT = "anti"
STANCES = (HESITANT, "neutral", "pro")

NO_LISTED_REASON = "none"
CONCERNS = (
    "unnecessary",
    "mandatory",
    "pharma",
    "conspiracy",
    "political",
    "country",
    "rushed",
    "ingredients",
    "side-effect",
    "ineffective",
    "religious",
    NO_LISTED_REASON,
)

PERSPECTIVES = ("writer", "reader")
EMOTIONS = ("joy", "sadness", "anticipation", "surprise", "anger", "fear", "disgust", "trust")
MAX_INTENSITY = 3.0
