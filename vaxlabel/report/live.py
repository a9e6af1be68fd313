"""The posts that the dashboard shows, kept up to date from the archive and the stream."""

from collections.abc import Iterable
from threading import Event, Lock

import orjson
import polars as pl
from pyarrow import ArrowException
from redis import RedisError

from vaxlabel.analysis.json_lines import JsonLines
from vaxlabel.analysis.options import Options
from vaxlabel.analysis.posts import merge, prepare
from vaxlabel_shared.archive.history import History
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.records import ResultData
from vaxlabel_shared.streams.client import Streams

_POLL_S = 1.0
_PIECE_RESULTS = 8192


class LivePosts:
    """Holds the latest `most` results, so that memory and the time to compute a view have a bound."""

    def __init__(self, streams: Streams, options: Options, most: int):
        self.received = 0
        self._options, self._most = options, most
        self._history = History(streams, partial=True)
        self._parser = JsonLines(options.meta_columns)
        self._pieces: list[pl.DataFrame] = []
        self._lock = Lock()
        self._outage: str | None = None
        self._skipped: str | None = None

    def follow(self, stop: Event) -> None:
        try:
            while not stop.is_set():
                self._catch_up(stop)
                stop.wait(_POLL_S)
        finally:
            self._outage = "New results are no longer being read. The dashboard's terminal says why."

    def _catch_up(self, stop: Event) -> None:
        waiting: list[ResultData] = []
        try:
            for batch in self._history.new_results():
                waiting += batch
                if len(waiting) >= _PIECE_RESULTS:
                    self._add(waiting)
                    waiting = []
                if stop.is_set():
                    break
            self._outage = None
        except (RedisError, OSError, VaxlabelError) as error:
            self._outage = f"New results cannot be read just now: {error}"
        if waiting:
            self._add(waiting)

    def _add(self, results: list[ResultData]) -> None:
        try:
            piece = prepare(self._parser.parse(b"\n".join(map(orjson.dumps, results))), self._options)
        except (VaxlabelError, ArrowException, pl.exceptions.PolarsError) as error:
            self._skipped = f"Some entries of the stream are not results, and were left out: {error}"
            return
        with self._lock:
            pieces = [*self._pieces]
            if pieces and len(pieces[-1]) < _PIECE_RESULTS:  # a trickle would make countless tiny pieces
                piece = pl.concat([pieces.pop(), piece], how="diagonal").rechunk()
            pieces.append(piece)
            while sum(map(len, pieces[1:])) >= self._most:
                del pieces[0]
            self._pieces = pieces
            self.received += len(results)

    def posts(self) -> pl.DataFrame:
        with self._lock:
            pieces = self._pieces
        excess = max(0, sum(map(len, pieces)) - self._most)
        return merge([*(first.slice(excess) for first in pieces[:1]), *pieces[1:]], self._options)

    def problems(self) -> Iterable[str]:
        yield from filter(None, (self._outage, self._skipped, self._history.gap))
        if self.received > self._most:
            yield (
                f"This shows the latest {self._most:,} of {self.received:,} results. "
                "For all of them, raise --keep, or run `vaxlabel report` on the archive."
            )
