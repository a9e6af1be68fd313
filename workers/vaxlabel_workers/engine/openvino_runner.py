"""The network on OpenVINO, converted on first use and kept in the cache folder."""

import hashlib
import logging
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.files import staged
from vaxlabel_shared.settings import load_settings
from vaxlabel_workers.engine.tokens import Floats, Ids
from vaxlabel_workers.models.folder import ModelFolder, open_model

# Raise this when convert.py would write a different model.
_CONVERSION_VERSION = 4
# A batch has this many windows or one, since OpenVINO keeps megabytes for each shape that it meets.
_BATCH_WINDOWS = 4
BAD_MODEL_EXIT = 3

_log = logging.getLogger(__name__)


class UnsupportedError(VaxlabelError):
    """OpenVINO cannot run on this machine, or cannot run this model."""

    def warn(self) -> None:
        _log.warning("%s. Using torch, which is several times slower.", self)


class OpenVinoRunner:
    def __init__(self, model: ModelFolder, precision: str, threads: int | None):
        try:
            from vaxlabel_workers.engine.openvino_runtime import compile_model, openvino
        except ImportError as error:
            raise UnsupportedError(f"OpenVINO does not load: {error}") from error
        processor = openvino.Core().get_property("CPU", "FULL_DEVICE_NAME")
        file = _converted(model, precision, f"{openvino.__version__} {platform.machine()} {processor}")
        self.name = f"OpenVINO {file.stem}"
        self._queue = openvino.AsyncInferQueue(compile_model(file, threads))
        self._queue.set_callback(_keep_output)

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        # Of one length each, since rounding to int8 magnifies the last-bit differences that padding causes.
        for _, group in groupby(sorted(range(len(lengths)), key=lengths.__getitem__), lengths.__getitem__):
            alike = list(group)
            if len(alike) % _BATCH_WINDOWS == _BATCH_WINDOWS - 1:
                alike.append(alike[-1])  # computing one twice costs less than computing three singly
            full = len(alike) - len(alike) % _BATCH_WINDOWS
            yield from (alike[start : start + _BATCH_WINDOWS] for start in range(0, full, _BATCH_WINDOWS))
            yield from ([index] for index in alike[full:])

    def run(self, batches: Iterable[tuple[Ids, Ids]]) -> list[Floats]:
        outputs: dict[int, Floats] = {}
        for place, batch in enumerate(batches):
            self._queue.start_async(batch, (outputs, place))
        self._queue.wait_all()
        return [outputs[place] for place in sorted(outputs)]


def _keep_output(request: Any, destination: tuple[dict[int, Floats], int]) -> None:
    outputs, place = destination
    outputs[place] = request.get_output_tensor().data.copy()


def _converted(model: ModelFolder, precision: str, runtime: str) -> Path:
    """Of replicas that start together one converts, and the rest wait for it."""
    base = sorted(
        (file.name, file.stat().st_size, file.resolve()) for file in model.base_folder().glob("*.safetensors")
    )
    key = hashlib.sha256(f"{_CONVERSION_VERSION} {precision} {runtime} {model.weights_hash} {base}".encode())
    folder = load_settings().cache_dir / "openvino" / key.hexdigest()[:24]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                _log.info("Converting %s for this CPU. That happens once.", model.spec.name)
                with staged(folder) as staging:
                    _convert(model, precision, staging)
                    # Or the new weights would be cached, and served, under the old ones' name.
                    if open_model(model.path, model.spec.task).weights_hash != model.weights_hash:
                        raise VaxlabelError(f"{model.path} changed while it was being loaded; try again")
    return next(folder.glob("*.xml"))


def _convert(model: ModelFolder, precision: str, folder: Path) -> None:
    # In a process of its own, so that the one that serves never holds torch or the fp32 weights.
    module = "vaxlabel_workers.engine.convert"
    command = [sys.executable, "-P", "-m", module, model.path, model.spec.task, precision, folder]
    # Two models often convert at once, and torch's threads would spin on the other's cores.
    environment = {"OMP_WAIT_POLICY": "passive", **os.environ}
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment
    )
    cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
    if done.returncode == BAD_MODEL_EXIT:
        raise VaxlabelError(cause)
    if done.returncode:
        raise UnsupportedError(f"{model.spec.name} could not be converted for OpenVINO: {cause}")
