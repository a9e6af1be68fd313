"""A task's models, loaded again when their folders change.

Serve restarts nothing for new weights at an old path. Without this, old replicas would keep the old weights
for ever, beside newer replicas with the new ones.
"""

from collections.abc import Callable
from pathlib import Path

from vaxlabel_workers.labelling.labeller import TaskLabeller
from vaxlabel_workers.labelling.options import ModelChoice

Stamps = frozenset[tuple[Path, int, int, int]]


class WatchedModels:
    def __init__(self, choice: ModelChoice, new_labeller: Callable[[], TaskLabeller]):
        sources = choice.values() if isinstance(choice, dict) else [choice]
        paths = (Path(source).expanduser() for source in sources if source)
        self._folders = [path for path in paths if path.is_dir()]
        self._new_labeller = new_labeller
        self._seen = self._tried = self._stamps()
        self.labeller = new_labeller()
        self.engines = self.labeller.load()
        """What each model runs on, by its name in results."""
        self.failure: str | None = None
        """Why the files now on disk are not the ones in use."""

    def refresh(self) -> None:
        """Takes up files that have changed, once two calls in a row have found them the same."""
        before, self._seen = self._seen, self._stamps()
        if self._seen is None or self._seen != before or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            labeller = self._new_labeller()
            engines = labeller.load()
        except Exception as error:  # whatever is wrong with the new files, the old models still work
            self.failure = str(error) or type(error).__name__
            return
        if self._stamps() == self._tried:  # else it may have read some of each version
            self.labeller, self.engines, self.failure = labeller, engines, None

    def _stamps(self) -> Stamps | None:
        """None in the middle of a replacement."""
        if not all(folder.is_dir() for folder in self._folders):
            return None
        try:
            files = [(file, file.stat()) for folder in self._folders for file in folder.rglob("*")]
        except OSError:
            return None
        return frozenset((file, stat.st_ino, stat.st_size, stat.st_ctime_ns) for file, stat in files)
