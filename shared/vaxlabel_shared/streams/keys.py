"""Every Redis key that vaxlabel uses. docs/streams.md describes their contents."""

GROUP = "labellers"


class Keys:
    def __init__(self, prefix: str):
        self._prefix = prefix
        self.tweets = f"{prefix}:tweets"
        self.labels = f"{prefix}:labels"
        self.rejected = f"{prefix}:rejected"
        self.progress = f"{prefix}:progress"
        self.replicas = f"{prefix}:replicas"
        self.archives = f"{prefix}:archives"
        self.ledger = f"{prefix}:ledger"
        self.finished = f"{prefix}:finished"
        self.requeued = f"{prefix}:requeued"
        self.turn = f"{prefix}:turn"

    def tries(self, entry_id: bytes, place: int) -> str:
        return f"{self._prefix}:tries:{entry_id.decode()}:{place}"

    def pushes(self, name: str) -> str:
        return f"{self._prefix}:pushes:{name}"
