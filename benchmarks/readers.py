"""Each reader's rate and peak memory, on made-up posts: python benchmarks/readers.py [--posts N] [NAME...]

A reader runs in a process of its own, on a file and on one five times as large. Flat memory is the same peak
for both. Rates are for the larger, by CPU time, and include checking each post.
"""

import argparse
import csv
import gzip
import json
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from vaxlabel_shared.formats.posts import read_posts
from vaxlabel_shared.language import detect_language

ENGLISH = "they say that the vaccine was rushed, and I don’t know if my second dose is safe or if it works"
JAPANESE = "今日 ワクチン を 打った けど 副反応 が 少し 怖い です 。"
USER = {"screen_name": "someone", "description": "A made-up account. " * 6}
USER |= {f"field_{number}": number for number in range(35)}
LINKS = 3 * [{"url": "https://t.co/abcdefghij", "expanded_url": "https://example.org/a", "indices": [1, 24]}]
ENTITIES = {"urls": LINKS, "user_mentions": LINKS, "hashtags": []}
# API records are some twenty times the size of a row, so their files hold fewer.
API_SHARE = 5


def posts(count, words=ENGLISH, joiner=" "):
    chance, start = random.Random(0), datetime(2021, 3, 1, tzinfo=UTC)
    for number in range(count):
        text = (
            f"@someone {joiner.join(chance.choices(words.split(), k=28))} #vaccine https://t.co/{number:010}"
        )
        yield (
            str(1370000000000000001 + number),
            start + timedelta(seconds=number * 31 * 86_400 // count),
            text,
        )


def rows(count, spelling="%Y-%m-%dT%H:%M:%SZ", **language):
    for key, at, text in posts(count, **language):
        yield {"id": key, "created_at": at.strftime(spelling), "text": text, "region": "north"}


def v1(count):
    for row in rows(count // API_SHARE, "%a %b %d %H:%M:%S +0000 %Y"):
        tweet = row | {"id_str": row["id"], "lang": "en", "user": USER, "entities": ENTITIES}
        yield tweet | {"retweeted_status": tweet} if int(row["id"]) % 2 else tweet


def v2_pages(count):
    tweets = [row | {"entities": ENTITIES, "public_metrics": {"like_count": 1}} for row in rows(100)]
    page = {"data": tweets, "includes": {"users": [USER] * 100, "tweets": tweets[:50]}}
    return [page] * (count // API_SHARE // 100)


def snscrape(count):
    for key, at, text in posts(count // API_SHARE):
        yield {"id": int(key), "date": at.isoformat(), "rawContent": text, "user": USER, "links": LINKS}


def jetstream(count):
    for key, at, text in posts(count):
        record = {"$type": "app.bsky.feed.post", "createdAt": at.isoformat(), "langs": ["en"], "text": text}
        commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": key, "record": record}
        yield {
            "did": "did:plc:" + "a" * 24,
            "time_us": 1,
            "kind": "commit",
            "commit": commit | {"cid": "b" * 59},
        }


def mastodon(count):
    for key, at, text in posts(count // API_SHARE):
        content = f'<p>{text}</p><p><a href="https://example.org"><span>a link</span></a></p>'
        yield {"id": key, "created_at": at.isoformat(), "content": content, "account": USER, "tags": LINKS}


def twarc_csv(count):
    empty = dict.fromkeys(["referenced_tweets.retweeted.id", *(f"empty_{n}" for n in range(30))], "")
    return (row | empty | USER | {"entities": json.dumps(ENTITIES)} for row in rows(count // API_SHARE))


def write_json(records, path, count, start="", between="\n", end="", indent=None, opener=open):
    with opener(path, "wt", encoding="utf-8") as file:
        for number, record in enumerate(records(count)):
            file.write((between if number else start) + json.dumps(record, indent=indent))
        file.write(end)


def write_csv(records, path, count, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(next(iter(records(API_SHARE))))
        writer.writerows(record.values() for record in records(count))


def write_xlsx(path, count):
    from xlsxwriter import Workbook

    with Workbook(path, {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "created_at", "text", "region"])
        for number, post in enumerate(posts(count), 1):
            sheet.write_row(number, 0, [*post, "north"])


def write_parquet(path, count):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(list(rows(count))), path)


def write_text(path, count):
    path.write_text("\n".join(text for *_, text in posts(count)), encoding="utf-8")


ARRAY = {"start": "[", "between": ",", "end": "]"}
ARCHIVE = ARRAY | {"start": "window.YTD.tweets.part0 = [", "indent": 2}
WRITERS = {
    "posts.jsonl": partial(write_json, rows),
    "posts.jsonl.gz": partial(write_json, rows, opener=partial(gzip.open, compresslevel=1)),
    "posts.csv": partial(write_csv, rows),
    "excel-utf16.txt": partial(write_csv, rows, encoding="utf-16", delimiter="\t"),
    "excel-1252.csv": partial(
        write_csv, partial(rows, spelling="%d/%m/%Y %H:%M"), encoding="cp1252", delimiter=";"
    ),
    "excel-sjis.csv": partial(
        write_csv, partial(rows, spelling="%Y/%m/%d %H:%M", words=JAPANESE, joiner=""), encoding="cp932"
    ),
    "posts.xlsx": write_xlsx,
    "posts.parquet": write_parquet,
    "posts.txt": write_text,
    "v1-lines.jsonl": partial(write_json, v1),
    "v1-array.json": partial(write_json, v1, **ARRAY),
    "tweets.js": partial(write_json, lambda count: ({"tweet": each} for each in v1(count)), **ARCHIVE),
    "v2-pages.jsonl": partial(write_json, v2_pages),
    "twarc.csv": partial(write_csv, twarc_csv),
    "snscrape.jsonl": partial(write_json, snscrape),
    "jetstream.jsonl": partial(write_json, jetstream),
    "mastodon.jsonl": partial(write_json, mastodon),
}


def write(name, path, count):
    WRITERS[name](path, count)


def refuse(path, row):
    raise ValueError(f"{path}: {row}")


def read(path):
    """Posts, CPU seconds and peak megabytes."""
    next(read_posts([path], refuse))  # loads the libraries
    start = time.process_time()
    count = sum(1 for _ in read_posts([path], refuse))
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return count, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=150_000)
    parser.add_argument("names", nargs="*", default=[*WRITERS, "language"])
    arguments = parser.parse_args()
    print("| file | posts a second | MB a second | peak MB, small file | peak MB, large file |")
    print("| --- " * 5 + "|")
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        for name in filter(WRITERS.__contains__, arguments.names):
            path, peaks = Path(folder, name), []
            for size in (arguments.posts // 5, arguments.posts):
                pool.submit(write, name, path, size).result()
                count, seconds, peak = pool.submit(read, path).result()
                peaks.append(f"{peak:.0f}")
            rates = f"{count / seconds:,.0f} | {path.stat().st_size / seconds / 1e6:.0f}"
            print(f"| {name} | {rates} | {' | '.join(peaks)} |", flush=True)
            path.unlink()
    if "language" in arguments.names:
        texts, start = [text for *_, text in posts(arguments.posts // 5)], time.process_time()
        assert set(map(detect_language, texts)) == {"en"}
        print(f"\nLanguage detection: {len(texts) / (time.process_time() - start):,.0f} posts a second")


if __name__ == "__main__":
    main()
