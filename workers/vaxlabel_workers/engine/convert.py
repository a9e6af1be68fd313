"""Converts a model for OpenVINO: `python -m vaxlabel_workers.engine.convert MODEL TASK PRECISION FOLDER`.

The precision `auto` is int8 if the result stays close to fp32 on this machine. Otherwise it is fp32.
"""

import sys
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_shared.labels import Task
from vaxlabel_workers.engine.as_convolutions import ConvolutionalEncoder, is_bert_style
from vaxlabel_workers.engine.openvino_runner import BAD_MODEL_EXIT
from vaxlabel_workers.engine.openvino_runtime import compile_model, openvino
from vaxlabel_workers.engine.outliers import shrink_outliers
from vaxlabel_workers.engine.tokens import Ids, Tokenizer, pad
from vaxlabel_workers.models.folder import ModelFolder, open_model
from vaxlabel_workers.models.network import load_network

_CALIBRATION = Path(__file__).with_name("calibration")
# The error that int8 may add, as a share of how much the outputs vary between posts.
_MAX_RELATIVE_ERROR = 0.2


def _calibration_inputs(model: ModelFolder) -> list[tuple[Ids, Ids]]:
    files = sorted(_CALIBRATION.glob("*.txt"))
    own = [file for file in files if file.stem in model.spec.languages]
    texts = [line for file in own or files for line in file.read_text(encoding="utf-8").splitlines()]
    tokenizer = Tokenizer(model.base_folder(), model.spec.architecture)
    return [pad(windows[:1]) for windows in tokenizer.windows(texts)]


def _to_openvino(network: torch.nn.Module) -> Any:
    # The example has padding, so that tracing takes the path that applies the mask.
    example = tuple(map(torch.from_numpy, pad([[1] * 7, [1] * 4])))
    with torch.no_grad():
        return openvino.convert_model(network.eval(), example_input=example, input=[[-1, -1]] * 2)


def _lacks_vnni() -> bool:
    cpu = torch.cpu.get_capabilities()
    return bool(cpu["architecture"] == "x86_64" and not (cpu["avx512_vnni"] or cpu["avx_vnni"]))


def _quantize(exact: Any, inputs: list[tuple[Ids, Ids]], prepared: bool) -> Any:
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    advanced = nncf.AdvancedQuantizationParameters(
        # Without VNNI, int8 products are added in 16 bits, which overflow unless weights keep to 7.
        overflow_fix=nncf.OverflowFix.ENABLE if _lacks_vnni() else nncf.OverflowFix.DISABLE
    )
    if prepared:  # no outliers are left to smooth or clip
        advanced.smooth_quant_alphas.matmul = -1
        advanced.activations_range_estimator_params = RangeEstimatorParametersSet.MINMAX
    as_convolutions = prepared and _lacks_vnni()
    left_exact = nncf.Scope(
        patterns=[".*heads.*", ".*classifier.*"], types=["MatMul"] if as_convolutions else [], validate=False
    )
    quantized = nncf.quantize(
        exact,
        nncf.Dataset(inputs),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(inputs),
        ignored_scope=left_exact,
        advanced_parameters=advanced,
    )
    _keep_embeddings_in_int8(quantized)
    return quantized


def _keep_embeddings_in_int8(model: Any) -> None:
    """Look rows up first and scale them after, or OpenVINO expands the whole table to fp32 as it loads."""
    ops = openvino.opset13
    for lookup in model.get_ops():
        if lookup.get_type_name() != "Gather":
            continue
        scaled, *rows = lookup.input_values()
        parts = [each.get_node() for each in scaled.get_node().input_values()]
        kinds = [each.get_type_name() for each in (scaled.get_node(), *parts)]
        if kinds == ["Multiply", "Convert", "Constant"] and list(parts[1].shape) == [scaled.shape[0], 1]:
            integers, scales = ops.gather(parts[0].input_value(0), *rows), ops.gather(parts[1], *rows)
            lookup.output(0).replace(ops.multiply(ops.convert(integers, "f32"), scales).output(0))


def relative_error(exact: Any, quantized: Any, inputs: list[tuple[Ids, Ids]]) -> float:
    expected, got = (
        np.concatenate([compiled(each)[0] for each in inputs])
        for compiled in map(compile_model, (exact, quantized))
    )
    return float(np.sqrt(np.mean((got - expected) ** 2) / max(expected.var(axis=0).mean(), 1e-12)))


def _fit_int8(model: ModelFolder, network: Any, exact: Any, forced: bool) -> Any | None:
    inputs = _calibration_inputs(model)
    held_out = inputs[::4]
    del inputs[::4]
    if not model.is_checkpoint and is_bert_style(network.encoder):
        shrink_outliers(network.encoder, inputs)
        if _lacks_vnni():
            network.encoder = ConvolutionalEncoder(network.encoder)
        quantized = _quantize(_to_openvino(network), inputs, prepared=True)
    elif _lacks_vnni() and not forced:
        return None  # it would be slower than fp32
    else:
        quantized = _quantize(exact, inputs, prepared=False)
    return quantized if forced or relative_error(exact, quantized, held_out) <= _MAX_RELATIVE_ERROR else None


def convert(model: ModelFolder, precision: str, folder: Path) -> None:
    network = load_network(model)
    exact = _to_openvino(network)
    quantized = None if precision == "fp32" else _fit_int8(model, network, exact, forced=precision == "int8")
    name, chosen = ("fp32", exact) if quantized is None else ("int8", quantized)
    folder.mkdir()
    openvino.save_model(chosen, folder / f"{name}.xml", compress_to_fp16=False)


if __name__ == "__main__":
    try:
        convert(open_model(sys.argv[1], cast(Task, sys.argv[2])), sys.argv[3], Path(sys.argv[4]))
    except VaxlabelError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_MODEL_EXIT)
