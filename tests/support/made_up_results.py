"""Results with known labels, and reports of them made in this process."""

import csv
import html
import io
import json
import re
from datetime import date, timedelta
from urllib.parse import unquote

import numpy as np

from vaxlabel.analysis.json_lines import JsonLines
from vaxlabel.analysis.options import Options, View
from vaxlabel.analysis.posts import merge, prepare
from vaxlabel.analysis.study import Study
from vaxlabel_shared.labels import CONCERNS, EMOTIONS, PERSPECTIVES, STANCES

MONDAY = date(2021, 3, 1)
UNCOVERED = dict.fromkeys(("stance", "stance_scores", "concerns", "concern_scores"))
WORDS = "clinic nurse queue morning arm booking card weekend bus letter doctor pharmacy tea rain".split()  # noqa: SIM905


def result(text="A post", concerns=(), day=0, *, joy=0.5, model="made-up@1", labels=CONCERNS, **fields):
    stance = "anti" if concerns else "pro"
    made = {
        "id": None,
        "text": text,
        "created_at": None if day is None else f"{MONDAY + timedelta(days=int(day))}T12:00:00Z",
        "lang": "en",
        "repost_of": None,
        "meta": {},
        "stance": stance,
        "stance_scores": {each: 0.8 if each == stance else 0.1 for each in STANCES},
        "concerns": None if concerns is None else list(concerns),
        "concern_scores": {each: 0.9 if each in (concerns or ()) else 0.1 for each in labels},
        "emotions": {each: dict.fromkeys(EMOTIONS, 0.25) | {"joy": joy} for each in PERSPECTIVES},
        **(UNCOVERED if concerns is None else {}),
        **fields,
    }
    emotion_model = made["emotions"] and "made-up@2"
    return made | {"models": {"concern": None if concerns is None else model, "emotion": emotion_model}}


def stream(days=28, each_day=20, seed=0):
    """Varied posts with ids, a third of them hesitant."""
    chance = np.random.default_rng(seed)
    results = []
    for number in range(days * each_day):
        text = " ".join([chance.choice(["Moderna", "#PfizerShot", "vaccine"]), *chance.choice(WORDS, 5)])
        concerns = [each for each in ("side-effect", "rushed", "none") if chance.random() < 0.12]
        scores = chance.uniform(0, 2, (2, 8)).round(3).tolist()
        emotions = {
            each: dict(zip(EMOTIONS, row, strict=True))
            for each, row in zip(PERSPECTIVES, scores, strict=True)
        }
        meta = {"region": ["north", "south"][number % 2]}
        results.append(
            result(text, concerns, number // each_day, id=str(number), emotions=emotions, meta=meta)
        )
    return results


def as_lines(results):
    return "".join(json.dumps(each) + "\n" for each in results).encode()


def study_of(*files, figures=None, view=None, **options):
    options = Options(**options)
    pieces = [
        prepare(JsonLines(options.meta_columns).parse(as_lines(results)), options, source)
        for source, results in enumerate(files)
    ]
    return Study.of(merge(pieces, options), options, view or View(), figures)


def visible_text(page):
    bare = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(bare).split())


def saved_tables(page):
    """The rows of each CSV link, by file name."""
    links = re.findall(r'download="([^"]*)\.csv" href="data:[^,]*,([^"]*)"', page)
    return {name: list(csv.DictReader(io.StringIO(unquote(text).lstrip("\ufeff")))) for name, text in links}
