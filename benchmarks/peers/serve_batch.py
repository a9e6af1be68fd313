"""Ray Serve with `@serve.batch` over ONNX Runtime int8: a replica for each core, and a call for each post."""

import job
import numpy as np
import onnxruntime
import ray
import tokenizers
from job import CORES, MODEL, mean_of_tokens, measure, sorted_batches
from onnx_int8 import onnx_file
from ray import serve

GATHERED, BATCH_SIZE = 64, 8


@serve.deployment(
    num_replicas=CORES, max_ongoing_requests=2 * GATHERED, logging_config={"enable_access_log": False}
)
class Encoder:
    def __init__(self, file: str, tokenizer: str):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(file, options)
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()

    @serve.batch(max_batch_size=GATHERED, batch_wait_timeout_s=0.02)
    async def __call__(self, texts: list[str]) -> list[list[float]]:
        batches, back = sorted_batches([each.ids for each in self._tokenizer.encode_batch(texts)], BATCH_SIZE)
        return np.concatenate(list(map(self._encode, batches)))[back].tolist()

    def _encode(self, batch: dict[str, np.ndarray]) -> np.ndarray:
        [states] = self._session.run(None, batch | {"token_type_ids": np.zeros_like(batch["input_ids"])})
        return mean_of_tokens(states, batch["attention_mask"])


ray.cloudpickle.register_pickle_by_value(job)  # a replica cannot import it
ray.init(address="local", include_dashboard=False)
serve.start(proxy_location="Disabled")
handle = serve.run(Encoder.bind(str(onnx_file()), str(MODEL / "tokenizer.json")), route_prefix=None)
measure(lambda texts: [each.result() for each in [handle.remote(text) for text in texts]])
