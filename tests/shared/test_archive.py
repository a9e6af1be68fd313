"""The archiver and its readers, on a real Redis."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import pyarrow.parquet as pq
import pytest
from redis import ResponseError

from tests.support.processes import eventually, in_background, json_lines, vaxlabel
from vaxlabel_shared.archive import folder as files
from vaxlabel_shared.archive import rejections
from vaxlabel_shared.archive.archiver import Archiver
from vaxlabel_shared.archive.history import History
from vaxlabel_shared.archive.registry import archive_problems
from vaxlabel_shared.errors import VaxlabelError

LABELS, REJECTED = "vaxlabel:labels", "vaxlabel:rejected"
SENT_MS = 1_700_000_000_000


def result(number, **changes):
    return {
        "id": str(number),
        "text": f"post {number}",
        "created_at": None,
        "lang": "en",
        "repost_of": None,
        "meta": {"likes": number, "tags": ["a"]},
        "stance": "anti",
        "stance_scores": {"anti": 0.5, "neutral": 0.25, "pro": 0.25},
        "concerns": ["rushed"],
        "concern_scores": {"rushed": 0.75},
        "emotions": None,
        "models": {"concern": "tiny@1", "emotion": None},
    } | changes


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "FILE_ROWS", 100)
    return tmp_path / "archive"


@pytest.fixture
def label(streams):
    """Adds results as a Consumer would, ten to an entry."""

    def add(start, stop, entry_ids=None):
        for first in range(start, stop, 10):
            results = json.dumps([result(number) for number in range(first, first + 10)])
            fields = {"source": f"{SENT_MS + first}-0", "results": results}
            streams.redis.xadd(LABELS, fields, next(entry_ids) if entry_ids else "*")

    return add


def archive(streams, folder, keep=30):
    Archiver(streams, folder, keep).catch_up(60)


def archived(folder):
    return [int(each) for each in pq.read_table(folder)["id"].to_pylist()]


def ids(batches):
    return [int(each["id"]) for batch in batches for each in batch]


def in_redis(streams):
    return ids(json.loads(fields[b"results"]) for _, fields in streams.redis.xrange(LABELS))


def test_results_come_back_whole_with_their_time_of_arrival(streams, folder):
    twice = result(2, id=None, meta={})
    with_new_label = result(3, concern_scores={"cost": 1.0})
    for source, results in ((f"{SENT_MS}-0", [result(1), twice, twice]), ("7-1", [with_new_label])):
        streams.redis.xadd(LABELS, {"source": source, "results": json.dumps(results)})
        archive(streams, folder, keep=1)
    assert streams.redis.xlen(LABELS) == 1
    read = [each for batch in History(streams).new_results() for each in batch]
    times = [datetime.fromisoformat(each.pop("received_at")) for each in read]
    assert read == [result(1), twice, twice, with_new_label]
    assert times == pq.read_table(folder)["received_at"].to_pylist()
    assert times[0] == datetime.fromtimestamp(SENT_MS / 1000, UTC) < times[3]


def test_a_trickle_makes_few_files_and_the_newest_results_stay(streams, folder, label):
    archiver = Archiver(streams, folder, keep=25)
    for start in range(0, 250, 10):
        label(start, start + 10)
        archiver.catch_up(60)
        assert in_redis(streams) == list(range(max(0, start - 20), start + 10))
    assert archived(folder) == list(range(250))
    assert len(list(folder.glob("*.parquet"))) == 3


def test_nothing_is_trimmed_that_a_group_has_yet_to_read_or_acknowledge(streams, folder, label):
    redis = streams.redis
    label(0, 100)
    redis.xgroup_create(LABELS, "slow", "0")
    archive(streams, folder)
    assert in_redis(streams) == list(range(100))
    assert "group slow" in archive_problems(streams)[0]
    entry_ids = [entry_id for entry_id, _ in redis.xreadgroup("slow", "one", {LABELS: ">"})[LABELS.encode()]]
    redis.xack(LABELS, "slow", *entry_ids[:2], *entry_ids[3:])
    archive(streams, folder)
    assert in_redis(streams) == list(range(20, 100))
    redis.xack(LABELS, "slow", entry_ids[2])
    archive(streams, folder)
    assert (in_redis(streams), archive_problems(streams)) == (list(range(70, 100)), [])


def test_two_archives_each_get_everything(streams, folder, label):
    other = folder.with_name("other")
    archive(streams, other)
    label(0, 100)
    archive(streams, folder)
    archive(streams, other)
    assert archived(folder) == archived(other) == list(range(100))
    assert in_redis(streams) == list(range(70, 100))


def test_a_full_redis_is_archived_and_trimmed(streams, folder, label):
    label(0, 100)
    streams.redis.config_set("maxmemory", 1)
    with pytest.raises(ResponseError, match="memory"):
        label(100, 110)
    archive(streams, folder)
    assert (archived(folder), in_redis(streams)) == (list(range(100)), list(range(70, 100)))
    assert "lower --keep" in archive_problems(streams)[0]


def test_results_labelled_again_after_a_rollback_are_given_once(streams, folder, label):
    label(0, 50)
    snapshot = streams.redis.dump(LABELS)
    for start in (50, 150, 250):
        label(start, start + 100)
        archive(streams, folder)
    label(350, 360)
    history = History(streams)
    assert ids(history.new_results()) == list(range(360))
    streams.redis.restore(LABELS, 0, snapshot, replace=True)
    label(50, 200)
    assert ids(History(streams).new_results()) == list(range(350))
    archive(streams, folder)
    label(200, 400)
    archive(streams, folder)
    assert archived(folder) == list(range(400))
    assert ids(history.new_results()) == list(range(360, 400))


def test_a_deleted_stream_is_reported_even_if_its_ids_come_again(streams, folder, label, caplog):
    for start in (0, 50):
        streams.redis.delete(LABELS)
        label(start, start + 50, (f"{number}-0" for number in count(1)))
        archive(streams, folder)
    assert archived(folder) == ids(History(streams).new_results()) == list(range(100))
    assert caplog.text.count("was deleted") == 1


def test_results_trimmed_by_someone_else_are_never_passed_over_in_silence(streams, folder, label, caplog):
    label(0, 20)
    archive(streams, folder)
    label(20, 100)
    streams.redis.xtrim(LABELS, 3, approximate=False)
    for _ in ("before the archiver has seen it", "after"):
        with pytest.raises(VaxlabelError, match="5 entries of results were trimmed"):
            ids(History(streams).new_results())
        assert ids(History(streams, partial=True).new_results()) == [*range(20), *range(70, 100)]
        archive(streams, folder)
    assert "5 entries were trimmed" in caplog.text


def test_a_reader_that_the_archiver_overtakes_misses_and_repeats_nothing(streams, folder, label):
    rng, history, labelled, read = random.Random(0), History(streams), 0, []
    batches = history.new_results()
    for _ in range(60):
        label(labelled, labelled := labelled + 10 * rng.randrange(6))
        if rng.random() < 0.4:
            archive(streams, folder, keep=10)
        if (batch := next(batches, None)) is None:
            batches = history.new_results()
        read += ids([batch or []])
    assert read + ids(batches) + ids(history.new_results()) == list(range(labelled))


def test_export_gives_everything_or_says_what_is_missing(streams, redis_url, folder, label, monkeypatch):
    monkeypatch.setenv("VAXLABEL_REDIS_URL", redis_url)
    for start in (0, 100):
        label(start, start + 100)
        archive(streams, folder)
    label(200, 210)
    assert json_lines(vaxlabel("export").stdout) == [result(number) for number in range(210)]
    moved = shutil.move(folder, folder.with_name("moved"))
    refused = vaxlabel("export", expect=2)
    assert (refused.stdout, f"{folder}: name a copy" in refused.stderr) == ("", True)
    assert ids(History(streams, moved).new_results()) == list(range(210))
    (moved / "results-000001.parquet").unlink()
    partial = vaxlabel("export", "--archive", moved, "--partial")
    assert ids([json_lines(partial.stdout)]) == list(range(100, 210))
    assert "1 files of results were removed" in partial.stderr


def test_a_flood_of_rejections_moves_to_files_once(streams, folder, monkeypatch):
    monkeypatch.setattr(rejections, "MOST_ENTRIES", 20)
    monkeypatch.setattr(rejections, "_FILE_ENTRIES", 10)
    rows = [{"source": "1-0", "index": index, "reason": "no", "input": "{}"} for index in range(45)]
    for row in rows:
        streams.redis.xadd(REJECTED, row)
    snapshot = streams.redis.dump(REJECTED)
    archive(streams, folder)
    streams.redis.restore(REJECTED, 0, snapshot, replace=True)  # as if killed before the trims
    streams.redis.delete(streams.keys.archives)
    archive(streams, folder)
    assert streams.redis.xlen(REJECTED) == 15
    assert [row for batch in rejections.read_rejections(streams, [folder]) for row in batch] == rows
    assert rejections.missing_rejections(streams, [folder]) is None
    assert rejections.missing_rejections(streams, []).startswith("30 older rejections")


def test_a_standby_takes_over_after_a_failed_save_and_a_kill(streams, redis_url, label, tmp_path):
    folder, environment = tmp_path / "archive", os.environ | {"VAXLABEL_REDIS_URL": redis_url}
    numbers = count()

    def archiver():
        log = tmp_path / f"{next(numbers)}.log"
        options = ("--follow", "-o", folder, "--keep", 100)
        return in_background("vaxlabel", "export", *options, log=log, env=environment)

    label(0, 10)
    with archiver() as first:
        eventually(lambda: list(folder.glob("*.parquet")), first)
        (left_by_a_kill := folder / ".results-000001.parquet.1.partial").write_bytes(b"PAR1")
        with archiver() as second:
            eventually(lambda: "Another archiver" in (tmp_path / "1.log").read_text(), second)
            # A save cannot finish on this pipe, as on a full disk.
            os.mkfifo(half_written := folder / f".results-000001.parquet.{first.pid}.partial")
            label(10, 3000)
            with half_written.open("rb"):
                eventually(lambda: "Cannot archive" in (tmp_path / "0.log").read_text(), first)
                first.kill()
            eventually(lambda: streams.redis.xlen(LABELS) == 10, second)
            label(3000, 3010)
            second.send_signal(signal.SIGTERM)
            assert second.wait() == 0
    assert Counter(archived(folder)) == Counter(range(3010))
    assert not left_by_a_kill.exists()


def test_an_archiver_stops_even_if_its_interrupt_is_swallowed(redis_url, tmp_path):
    program = (
        "import contextlib, signal, time\n"
        "from vaxlabel.cli.main import run\n"
        "def swallow(seconds):\n"
        "    with contextlib.suppress(KeyboardInterrupt): signal.raise_signal(signal.SIGTERM)\n"
        "time.sleep = swallow; run()"
    )
    command = [sys.executable, "-c", program, "export", "--follow", "-o", tmp_path / "archive"]
    subprocess.run(command, env=os.environ | {"VAXLABEL_REDIS_URL": redis_url}, timeout=120, check=True)
