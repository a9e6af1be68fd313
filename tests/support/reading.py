"""Reads a made-up file as `label` and `push` do."""

import json
from typing import NamedTuple

from vaxlabel_shared.formats.posts import ReadOptions, Tally, read_posts


class Read(NamedTuple):
    posts: list
    broken: list
    notes: dict

    @property
    def texts(self):
        return [post.text for post in self.posts]

    @property
    def broken_lines(self):
        return [row.line for row in self.broken]


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    broken, tally = [], Tally()
    posts = list(read_posts([path], lambda _, row: broken.append(row), ReadOptions(**options), tally))
    return Read(posts, broken, dict(tally.notes))


def as_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
