"""python -m benchmarks.chaos: exits with 1 unless nothing is lost or doubled and work resumes in time."""

import argparse
import math
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.chaos.faults import GROUPS, Fault, Scene
from benchmarks.chaos.service import KEPT_RESULTS, Service
from benchmarks.chaos.traffic import KEYS, ChaosError, Traffic
from tests.support.processes import ROOT, json_lines, vaxlabel
from vaxlabel_cluster.local_ray import private_ray_environment
from vaxlabel_cluster.ports import LOOPBACK, free_port

RESUME_WITHIN_S = 60

# The short run shrinks every timeout, so that its faults need not last, and its times are not judged.
_SHORT_ARGS = {"reclaim_after_s": 2}
_SHORT_URL_OPTIONS = "?socket_timeout=3"
_SHORT_OUTAGE_S, _OUTAGE_S = 4, 60
_SHORT_RAY = {
    "RAY_enable_worker_prestart": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


def parse_arguments() -> argparse.Namespace:
    names = [fault.__name__ for group in GROUPS for fault in group]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tweets", type=int, default=100_000, help="at least")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--short", action="store_true", help="with short timeouts and outages")
    parser.add_argument("--faults", nargs="+", choices=names, default=names, metavar="FAULT", help=str(names))
    parser.add_argument("--models", nargs=2, type=Path, metavar=("CONCERN", "EMOTION"))
    return parser.parse_args()


def train_tiny_models(folder: Path) -> list[Path]:
    from tests.support import tiny

    os.environ["VAXLABEL_CACHE_DIR"] = str(folder / "cache")
    base = tiny.save_base(folder / "tiny-bert")
    return [tiny.train(tiny.recipe(task, base, folder), folder / task) for task in ("concern", "emotion")]


def strike(scene: Scene, fault: Fault, tweets: int) -> float:
    """Prints the fault's row, and returns the longest time without a result."""
    traffic = scene.traffic
    traffic.burst(tweets)
    left = tweets * scene.rng.uniform(0.6, 1)
    traffic.wait(lambda: len(traffic.unfinished) <= left and traffic.pending(), "work to be in hand")
    traffic.start_clock()
    detail = fault(scene)
    traffic.settle()
    name = f"{fault.__doc__} ({detail})" if detail else fault.__doc__
    took_s = time.monotonic() - traffic.started
    print(f"| {name} | {traffic.longest_pause_s:.1f} s | {took_s:.1f} s |", flush=True)
    return traffic.longest_pause_s


def account(service: Service, traffic: Traffic) -> bool:
    service.stop("archiver")
    files = sorted(service.archive.glob("*.parquet"))
    archived = (each for file in files for each in pq.read_table(file, columns=["id"])["id"].to_pylist())
    places = {
        "the streams": traffic.labelled,
        "the archive": Counter(archived),
        "`vaxlabel export`": Counter(each["id"] for each in json_lines(vaxlabel("export").stdout)),
    }
    print("\n| counted in | results | rejections | lost | doubled |\n| --- | --- | --- | --- | --- |")
    exact = True
    for place, results in places.items():
        outcomes = results + traffic.rejected
        lost, doubled = len(traffic.sent.keys() - outcomes.keys()), outcomes.total() - len(outcomes)
        print(f"| {place} | {results.total():,} | {traffic.rejected.total():,} | {lost:,} | {doubled:,} |")
        exact &= not lost and not doubled
    wrong = len(traffic.bad ^ traffic.rejected.keys())
    kept = sum(fields[b"results"].count(b'"models"') for _, fields in traffic.redis.xrange(KEYS.labels))
    print(
        f"\n{len(traffic.sent):,} tweets; {wrong} were wrongly rejected or labelled. Redis ends with "
        f"{traffic.redis.xlen(KEYS.tweets):,} input entries and {kept:,} results (--keep {KEPT_RESULTS:,})."
    )
    return exact and not wrong and KEPT_RESULTS <= kept < 2 * KEPT_RESULTS


def run(arguments: argparse.Namespace, folder: Path) -> bool:
    concern, emotion = arguments.models or train_tiny_models(folder)
    args = {"concern_model": str(concern.resolve()), "emotion_model": str(emotion.resolve()), "device": "cpu"}
    if short := arguments.short:
        os.environ.update(_SHORT_RAY)
    port, rng = free_port(), random.Random(arguments.seed)
    traffic = Traffic(f"redis://{LOOPBACK}:{port}/0", random.Random(arguments.seed))
    service = Service(
        folder, args | (_SHORT_ARGS if short else {}), _SHORT_URL_OPTIONS * short, port, traffic.wait
    )
    scene = Scene(service, traffic, rng, _SHORT_OUTAGE_S if short else _OUTAGE_S)
    groups = rng.sample(GROUPS, len(GROUPS))
    faults = [fault for group in groups for fault in group if fault.__name__ in arguments.faults]
    try:
        service.start()
        traffic.join()
        traffic.trickling = True
        print("| fault | longest pause | all finished after |\n| --- | --- | --- |", flush=True)
        pauses_s = []
        for done, fault in enumerate(faults):
            share = math.ceil((arguments.tweets - len(traffic.sent)) / (len(faults) - done + 1))
            pauses_s.append(strike(scene, fault, max(500, share)))
        traffic.trickling = False
        traffic.burst(arguments.tweets - len(traffic.sent) - 1)  # settling sends the last
        traffic.settle()
        traffic.wait(lambda: not traffic.pending(), "the last entries")
        traffic.sleep(1)  # for any result that comes twice
        return account(service, traffic) and (short or max(pauses_s) <= RESUME_WITHIN_S)
    except ChaosError as error:
        print(f"\n{error}. {len(traffic.unfinished):,} tweets have no outcome.")
        return False
    finally:
        service.kill()


def main() -> None:
    arguments, start = parse_arguments(), time.monotonic()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="chaos"))
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
    with private_ray_environment() as private:
        os.environ.update(private, PYTHONPATH=paths, RAY_TMPDIR=str(folder), VAXLABEL_STREAM_PREFIX="")
        passed = run(arguments, folder)
    took_s = time.monotonic() - start
    print(f"{'Passed' if passed else 'FAILED'}, with seed {arguments.seed}, in {took_s:.0f} s.")
    if not passed:
        sys.exit(f"The logs are in {folder}.")
    shutil.rmtree(folder)


main()
