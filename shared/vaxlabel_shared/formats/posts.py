"""Posts from users' files. Each row gives its posts, or is counted as skipped, or is reported as broken."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from vaxlabel_shared.dates import ANY_ORDER
from vaxlabel_shared.formats.columns import ROUNDED_ID, UNREAD_DATE, Columns
from vaxlabel_shared.formats.date_order import Draft, with_iso_dates
from vaxlabel_shared.formats.headers import NoHeaderError
from vaxlabel_shared.formats.platforms import Skipped, fields_of, unpacked
from vaxlabel_shared.formats.row import BrokenRow, Row, UnreadableError
from vaxlabel_shared.formats.rows import STANDARD_INPUT, TextFormat, open_input, rows_of
from vaxlabel_shared.formats.sampling import Sampling
from vaxlabel_shared.records import BadPostError, Post, parse_post

NOT_SAMPLED = "Posts skipped, since they are not in the sample"
ROUNDED_IDS = f"Ids that had been rounded, as Excel does, and so were moved to meta.{ROUNDED_ID}"
UNREAD_DATES = f"Dates that could not be read, and so were moved to meta.{UNREAD_DATE}"

_RUN_ROWS = 32


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a matter to the file."""

    columns: Columns = field(default_factory=Columns)
    date_order: str | None = None
    encoding: str | None = None
    text_format: TextFormat | None = None
    sampling: Sampling = field(default_factory=Sampling)


@dataclass
class Tally:
    """How far reading has come, and how often each thing that the user should know of has happened."""

    bytes_read: int = 0
    notes: Counter[str] = field(default_factory=Counter)


def is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or not path.is_file()


def read_posts(
    paths: Iterable[Path],
    on_broken: Callable[[Path, BrokenRow], None],
    options: ReadOptions | None = None,
    tally: Tally | None = None,
) -> Iterator[Post]:
    options, tally = options or ReadOptions(), tally or Tally()
    orders = frozenset({options.date_order}) if options.date_order else ANY_ORDER
    for path in paths:
        drafts = _drafts(path, options, tally)
        if is_pipe(path):
            drafts = with_iso_dates(drafts, orders, may_wait=False)
        else:
            drafts = _in_runs(with_iso_dates(_in_runs(drafts), orders, may_wait=True))
        for draft in drafts:
            if isinstance(draft, BrokenRow):
                on_broken(path, draft)
                continue
            try:
                post = parse_post(draft.fields)
                sampled = options.sampling.keeps(post)
            except BadPostError as error:
                advice = "; if that is not the file's encoding, give --encoding" * ("UTF-8" in str(error))
                on_broken(path, BrokenRow(draft.line, f"{error}{advice}", draft.sheet))
                continue
            if not sampled:
                tally.notes[NOT_SAMPLED] += 1
                continue
            if ROUNDED_ID in post.meta:
                tally.notes[ROUNDED_IDS] += 1
            if UNREAD_DATE in post.meta:
                tally.notes[UNREAD_DATES] += 1
            yield post


def _in_runs(drafts: Iterator[Draft | BrokenRow]) -> Iterator[Draft | BrokenRow]:
    """Reading is a fifth faster when each step does some rows in a run than when the steps take turns."""
    while run := list(islice(drafts, _RUN_ROWS)):
        yield from run


def _drafts(path: Path, options: ReadOptions, tally: Tally) -> Iterator[Draft | BrokenRow]:
    columns = options.columns
    try:
        for row in _rows(path, options, tally):
            if isinstance(row, BrokenRow):
                yield row
                continue
            for record, included in unpacked(row.cells, columns):
                try:
                    fields = fields_of(record, included, columns)
                except BadPostError as error:
                    yield BrokenRow(row.line, str(error), row.sheet)
                    continue
                if isinstance(fields, Skipped):
                    tally.notes[fields] += 1
                else:
                    yield Draft(row.line, row.sheet, fields)
    except NoHeaderError as error:
        yield BrokenRow(0, f"{error}. Name the column with --text-column.")
    except UnreadableError as error:
        yield BrokenRow(0, str(error))


def _rows(path: Path, options: ReadOptions, tally: Tally) -> Iterator[Row | BrokenRow]:
    bytes_before = tally.bytes_read
    with open_input(path) as file:
        rows = rows_of(file, path, options.columns.text_keys, options.encoding, options.text_format)
        for row in rows:
            if file.seekable():
                tally.bytes_read = bytes_before + file.tell()
            yield row
            yield from islice(rows, _RUN_ROWS)
    if not is_pipe(path):
        tally.bytes_read = bytes_before + path.stat().st_size
