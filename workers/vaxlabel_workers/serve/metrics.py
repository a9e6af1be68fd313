"""The Consumer's Prometheus metrics. Ray exports them, with `ray_` before each name."""

from ray.util.metrics import Counter, Gauge, Histogram

from vaxlabel_shared.streams.backlog import Backlog
from vaxlabel_workers.serve.health import Health
from vaxlabel_workers.serve.pump import Progress

_LATENCY_BOUNDS_S = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200]


class Metrics:
    def __init__(self) -> None:
        self._labelled = _counter("labelled_posts", "Posts labelled.")
        self._rejected = _counter("rejected_posts", "Posts sent to the rejected stream.")
        self._redelivered = _counter("redelivered_entries", "Entries taken again after a failure.")
        self._lost = _counter("lost_entries", "Entries that someone deleted before they were labelled.")
        self._latency = Histogram(
            "vaxlabel_latency_seconds", "From a batch's oldest entry to its results.", _LATENCY_BOUNDS_S
        )
        self._entries = Gauge("vaxlabel_backlog_entries", "Entries waiting or in progress.")
        self._posts = Gauge("vaxlabel_backlog_posts", "Posts in those entries, estimated from a sample.")
        self._age = Gauge("vaxlabel_backlog_age_seconds", "Age of the oldest unfinished entry.")
        self._redis_up = Gauge("vaxlabel_redis_up", "0 while the backlog cannot be read.")
        self._replicas = Gauge("vaxlabel_replicas", "Running replicas.", ("deployment",))
        self._problems = Gauge("vaxlabel_replica_problems", "Problems with replicas that `status` shows.")

    def note_progress(self, progress: Progress) -> None:
        for counter, amount in (
            (self._labelled, progress.labelled),
            (self._rejected, progress.rejected),
            (self._redelivered, progress.redelivered),
            (self._lost, progress.lost),
        ):
            if amount:
                counter.inc(amount)
        if progress.latency_s is not None:
            self._latency.observe(progress.latency_s)

    def note_backlog(self, backlog: Backlog | None) -> None:
        self._redis_up.set(int(backlog is not None))
        if backlog is not None:
            self._entries.set(backlog.waiting_entries + backlog.entries_in_progress)
            self._posts.set(backlog.posts)
            self._age.set(backlog.age_s)

    def note_health(self, health: Health) -> None:
        self._problems.set(len(health.problems))
        for deployment, running in health.replicas.items():
            self._replicas.set(running, {"deployment": deployment})


def _counter(name: str, description: str) -> Counter:
    counter = Counter(f"vaxlabel_{name}", description)
    counter._record(0)  # `inc` refuses 0, and without a sample of 0 Prometheus misses the first increase
    return counter
