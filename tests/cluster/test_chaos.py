"""The short version of `make chaos`."""

import sys

from tests.support.processes import ROOT, in_background

# Left to the full run: those that mostly repeat another's slow restart.
FAULTS = (
    *("consumer", "models_out", "stack", "poison", "race", "scale_down", "archiver", "idle"),
    *("redis_restart", "unreachable", "out_of_memory", "lost_reply"),
    *("group_deleted", "stream_deleted", "stream_trimmed"),
)


def test_every_tweet_has_one_outcome_through_the_faults(concern_model, emotion_model, tmp_path):
    options = ("--short", "--tweets", 10_000, "--faults", *FAULTS, "--models", concern_model, emotion_model)
    log = tmp_path / "chaos.log"
    with in_background(sys.executable, "-m", "benchmarks.chaos", *options, log=log, cwd=ROOT) as chaos:
        assert chaos.wait(900) == 0
