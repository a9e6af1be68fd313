"""What the service has still to label, and what it has lost."""

from dataclasses import dataclass

from vaxlabel_shared.streams.entries import id_parts


@dataclass(frozen=True)
class Backlog:
    """In the order of backlog.lua's reply."""

    waiting_entries: int
    entries_in_progress: int
    posts: int
    """Waiting or in progress. This and the size are estimated from a sample."""
    size_bytes: int
    oldest_id: bytes | None
    next_id: bytes | None
    lost_entries: int
    last_loss_ms: int
    era: int
    now_ms: int

    @property
    def age_s(self) -> float:
        """Of the oldest unfinished entry."""
        return max(0, self.now_ms - id_parts(self.oldest_id)[0]) / 1000 if self.oldest_id else 0.0

    def includes_up_to(self, entry_id: bytes) -> bool:
        """Whether this entry, or any before it, is unfinished."""
        return self.oldest_id is not None and id_parts(self.oldest_id) <= id_parts(entry_id)
