"""`measured.json`: a shipped model's scores on test data, for the report to state and correct by."""

from vaxlabel_workers.models.folder import SHIPPED
from vaxlabel_workers.models.spec import Strict

MEASURED_FILE = "measured.json"


class Score(Strict):
    name: str
    value: float
    test_set: str


class GateCount(Strict):
    """Of the test posts with one true stance, how many the gate took to be hesitant."""

    passed: int
    posts: int


class Measured(Strict):
    model: str
    scores: list[Score]
    gate: dict[str, GateCount] = {}
    gate_test_set: str = ""


def measured(identity: str) -> Measured | None:
    """By a result's `name@hash`. Other weights or thresholds than the tested ones have no figures."""
    known = (Measured.model_validate_json(file.read_bytes()) for file in SHIPPED.glob(f"*/{MEASURED_FILE}"))
    return next((each for each in known if each.model == identity), None)
