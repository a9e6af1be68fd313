"""OpenVINO, imported so that it reports to nobody, and set up the one way that we run it."""

import sys
from pathlib import Path
from typing import Any

# OpenVINO and NNCF send usage data through this package, and use silent stubs when it won't import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

__all__ = ["compile_model", "openvino"]


def compile_model(model: Any | Path, threads: int | None = None) -> Any:
    options = {
        "PERFORMANCE_HINT": "THROUGHPUT",
        # The default is bf16 or fp16 on some CPUs, which would make results differ between nodes.
        "INFERENCE_PRECISION_HINT": "f32",
        # Replicas that share a machine would all pin themselves to the same cores.
        "ENABLE_CPU_PINNING": False,
    }
    if threads:
        options |= {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
    return openvino.Core().compile_model(model, "CPU", options)
