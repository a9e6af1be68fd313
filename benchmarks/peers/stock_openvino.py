"""A model on OpenVINO, quantized to int8 as NNCF's docs advise for transformers, in sorted batches."""

# ruff: noqa: E402
import sys

sys.modules["openvino_telemetry"] = None  # or it reports usage

import nncf
import numpy as np
import openvino
import torch
import transformers
from job import JOB, MODEL, mean_of_tokens, measure, sorted_batches

BATCH_SIZE = 16

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
config = transformers.AutoConfig.from_pretrained(MODEL)
original = getattr(transformers, config.architectures[0]).from_pretrained(MODEL, return_dict=False)
samples, _ = sorted_batches(tokenizer(JOB["warm_up"]).input_ids, 2)
example = {name: torch.from_numpy(value) for name, value in samples[-1].items()}
exact = openvino.convert_model(original, example_input=example)
quantized = nncf.quantize(exact, nncf.Dataset(samples), model_type=nncf.ModelType.TRANSFORMER)
queue = openvino.AsyncInferQueue(openvino.compile_model(quantized, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))


def predict(texts: list[str]) -> np.ndarray:
    batches, back = sorted_batches(tokenizer(texts).input_ids, BATCH_SIZE)
    outputs = {}

    def keep(request: openvino.InferRequest, place: int) -> None:
        output = request.get_output_tensor(0).data.copy()
        outputs[place] = (
            mean_of_tokens(output, batches[place]["attention_mask"]) if output.ndim == 3 else output
        )

    queue.set_callback(keep)
    for place, batch in enumerate(batches):
        queue.start_async(batch, place)
    queue.wait_all()
    return np.concatenate([outputs[place] for place in range(len(batches))])[back]


measure(predict)
