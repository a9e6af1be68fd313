"""Every Redis key that vaxlabel uses. docs/streams.md describes their contents."""

GROUP = "labellers"


class Keys:
    def __init__(self, prefix: str):
        self.tweets = f"{prefix}:tweets"
        self.labels = f"{prefix}:labels"
        self.rejected = f"{prefix}:rejected"
        self.progress = f"{prefix}:progress"
        self.replicas = f"{prefix}:replicas"
