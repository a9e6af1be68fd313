"""The short version of `make chaos`."""

import sys

from tests.support.processes import ROOT, in_background


def test_every_tweet_has_one_outcome_through_every_fault(concern_model, emotion_model, tmp_path):
    options = ("--short", "--tweets", 12_000, "--models", concern_model, emotion_model)
    log = tmp_path / "chaos.log"
    with in_background(sys.executable, "-m", "benchmarks.chaos", *options, log=log, cwd=ROOT) as chaos:
        assert chaos.wait(900) == 0
