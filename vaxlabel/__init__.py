"""Labels posts about vaccines with stance, concerns and emotion intensities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vaxlabel.client import Client
    from vaxlabel.labeler import Labeler
    from vaxlabel_shared.errors import VaxlabelError
    from vaxlabel_shared.records import Result

__all__ = ["Client", "Labeler", "Result", "VaxlabelError"]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "Client": "vaxlabel.client",
    "Labeler": "vaxlabel.labeler",
    "Result": "vaxlabel_shared.records",
    "VaxlabelError": "vaxlabel_shared.errors",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
