"""The encoder for ONNX Runtime: fused, then quantized to int8, as its docs advise for transformers."""

from pathlib import Path

import onnx
import torch
import transformers
from job import MODEL
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model


def onnx_file() -> Path:
    file = MODEL / "model_quantized.onnx"
    if not file.exists():
        encoder = transformers.BertModel.from_pretrained(
            MODEL, add_pooling_layer=False, attn_implementation="eager"
        )
        inputs, output = ["input_ids", "attention_mask", "token_type_ids"], "last_hidden_state"
        torch.onnx.export(
            encoder,
            (torch.ones(2, 8, dtype=torch.long),) * 3,
            file,
            input_names=inputs,
            output_names=[output],
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in (*inputs, output)},
            opset_version=17,
            dynamo=False,
        )
        fused = optimize_model(
            str(file), "bert", encoder.config.num_attention_heads, encoder.config.hidden_size
        )
        fused.save_model_to_file(str(file))
        # The reduced range keeps CPUs without VNNI from overflowing.
        options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantize_dynamic(file, file, per_channel=True, reduce_range=True, extra_options=options)
    return file
