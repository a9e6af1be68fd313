"""Infinity's server, with the ONNX int8 engine that it advises for CPUs, sent 256 posts at a time."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import requests
from job import MODEL, measure
from onnx_int8 import onnx_file

REQUEST_POSTS, BATCH_SIZE = 256, 16

onnx_file()
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
url = f"http://127.0.0.1:{port}"
options = f"--engine optimum --device cpu --pooling-method mean --batch-size {BATCH_SIZE} --no-model-warmup"
options += (
    f" --no-bettertransformer --onnx-disable-optimize --host 127.0.0.1 --port {port} --log-level warning"
)


def embed(texts: list[str]) -> list[list[float]]:
    reply = requests.post(f"{url}/embeddings", json={"input": texts})
    return [each["embedding"] for each in reply.json()["data"]]


def predict(texts: list[str]) -> list[list[float]]:
    parts = [texts[start : start + REQUEST_POSTS] for start in range(0, len(texts), REQUEST_POSTS)]
    with ThreadPoolExecutor(4) as pool:
        return [row for rows in pool.map(embed, parts) for row in rows]


program = Path(sys.executable).with_name("infinity_emb")
# From inside the folder, since Infinity finds no ONNX file by a longer path.
with subprocess.Popen([program, "v2", "--model-id", ".", *options.split()], cwd=MODEL) as server:
    try:
        while server.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{url}/health")
                break
            time.sleep(0.5)
        measure(predict)
    finally:
        server.terminate()
