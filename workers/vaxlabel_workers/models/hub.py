"""Finds pretrained weights: in a folder, in the Hugging Face cache, or by download."""

from pathlib import Path

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.models.spec import Base

_WANTED = ["*.safetensors", "*.json", "*.txt", "*.model"]
_SUBFOLDERS = ["*/*"]


def fetch_base(base: Base, relative_to: Path = Path()) -> Path:
    folder = relative_to / Path(base.name).expanduser()
    if folder.is_dir():
        return folder

    from huggingface_hub import snapshot_download

    def snapshot(*, cached: bool) -> Path:
        return Path(
            snapshot_download(
                base.name,
                revision=base.revision,
                allow_patterns=_WANTED,
                ignore_patterns=_SUBFOLDERS,
                local_files_only=cached,
            )
        )

    try:
        # The cache comes first, so that the hub hears from us only when there is a download.
        if any((folder := snapshot(cached=True)).glob("*.safetensors")):
            return folder
    except (OSError, ValueError):
        pass
    try:
        folder = snapshot(cached=False)
    except Exception as error:  # the hub client lets its HTTP library's errors through
        cause = str(error).strip().splitlines()[0] if str(error) else type(error).__name__
        raise VaxlabelError(
            f"{base.name} is not a folder, and could not be downloaded from Hugging Face: {cause}"
        ) from error
    return folder
