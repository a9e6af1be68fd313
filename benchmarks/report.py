"""Measures the time, peak memory and page size of `vaxlabel report`, with every analysis on.

python benchmarks/report.py [--results 1000000] [--format jsonl|csv|parquet] [--days 365]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

VAXLABEL = Path(sys.executable).with_name("vaxlabel")
FIRST_DAY = date(2021, 1, 4)
BATCH = 10_000
WORDS_IN_A_POST = 30


def made_up_results(count: int, days: int) -> Iterator[list[dict]]:
    """Posts of about 200 characters: a third hesitant, a tenth reposts, and a tenth in Japanese."""
    import numpy as np

    from vaxlabel_shared.labels import CONCERNS, EMOTIONS, STANCES

    chance = np.random.default_rng(0)
    letters = chance.choice(list("eeettaaooiinnsshrdlcumwfgyp"), (20_000, 9))
    words = np.array(["".join(each[: 3 + place % 6]) for place, each in enumerate(letters)], object)
    words[[10, 20, 30]] = "vaccine", "Pfizer", "Moderna"
    frequency = 1 / np.arange(1, len(words) + 1)
    dates = [str(FIRST_DAY + timedelta(days=day)) for day in range(days)]
    for start in range(0, count, BATCH):
        size = min(BATCH, count - start)
        texts = chance.choice(words, (size, WORDS_IN_A_POST), p=frequency / frequency.sum()).tolist()
        scores = chance.beta(1, 3, (size, 31)).round(4).tolist()
        batch = []
        for number, (text, score) in enumerate(zip(texts, scores, strict=True), start):
            english, stance = number % 10 != 0, STANCES[number % 3]
            concern_scores = dict(zip(CONCERNS, score, strict=False))
            concerns = [name for name in CONCERNS[:-1] if concern_scores[name] > 0.5] or [CONCERNS[-1]]
            japanese = f"今日は{number}番目にワクチンを打ってきました。腕が少し痛いけれど、これで安心です。"
            batch.append(
                {
                    "id": str(10**18 + number),
                    "text": f"@name{number} {' '.join(text)} https://example.org/{number}"
                    if english
                    else japanese,
                    "created_at": f"{dates[number * days // count]}T{number % 24:02}:{number % 59:02}:00Z",
                    "lang": "en" if english else "ja",
                    "repost_of": str(10**18 + number // 2) if number % 10 == 1 else None,
                    "meta": {"region": f"region {number % 47}"},
                    "stance": stance if english else None,
                    "stance_scores": dict(zip(STANCES, score[12:], strict=False)) if english else None,
                    "concerns": (concerns if stance == "anti" else []) if english else None,
                    "concern_scores": concern_scores if english else None,
                    "emotions": {
                        "writer": dict(zip(EMOTIONS, score[15:], strict=False)),
                        "reader": dict(zip(EMOTIONS, score[23:], strict=True)),
                    },
                    "models": {"concern": "made-up@1" if english else None, "emotion": "made-up@2"},
                }
            )
        yield batch


def write_inputs(results: Path, figures: Path, count: int, days: int) -> None:
    from vaxlabel_shared.formats.results import format_of, write_results

    write_results(made_up_results(count, days), results, format_of(results))
    totals = (1000 * day + day * day % 900 for day in range(days))
    rows = (f"{FIRST_DAY + timedelta(days=day)},{3 * n},{2 * n},{n}\n" for day, n in enumerate(totals))
    figures.write_text("date,total_vaccinations,people_vaccinated,people_fully_vaccinated\n" + "".join(rows))


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=1_000_000)
    parser.add_argument("--format", default="jsonl", choices=["jsonl", "csv", "parquet"])
    parser.add_argument("--days", type=int, default=365)
    given = parser.parse_args()
    results, figures, page = (
        folder / f"results.{given.format}",
        folder / "figures.csv",
        folder / "report.html",
    )
    # In a process of its own, since a child's peak memory starts from its parent's.
    with get_context("spawn").Pool(1) as pool:
        pool.apply(write_inputs, (results, figures, given.results, given.days))

    command = [VAXLABEL, "report", results, "-o", page, "--vaccinations", figures]
    command += ["--compare", "Moderna", "Pfizer", "--by", "region"]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(VAXLABEL, command, os.environ), 0)
    if status:
        sys.exit("The report failed.")
    measures = {
        "results": given.results,
        "input_mb": round(results.stat().st_size / 1e6),
        "seconds": round(time.perf_counter() - start, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6),
        "page_mb": round(page.stat().st_size / 1e6, 2),
    }
    print(json.dumps(measures))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
