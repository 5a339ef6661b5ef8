"""What an ONNX file costs to run on one image: its arithmetic, and its time in ONNX Runtime."""

import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def gigaflops(path: Path) -> float:
    """Counts the convolutions and matrix products, at two operations for each multiply-add."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True).graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.value_info, *graph.output):
        # A batch of any size counts as one image.
        shapes[value.name] = [axis.dim_value or 1 for axis in value.type.tensor_type.shape.dim]
    total = 0
    for node in graph.node:
        if node.op_type == "Conv":
            total += math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
        elif node.op_type == "MatMul":
            total += math.prod(shapes[node.output[0]]) * shapes[node.input[0]][-1]
    return 2 * total / 1e9


def milliseconds(paths: Sequence[Path], threads: int) -> list[float]:
    """Returns each file's median latency. They take turns, since a machine's speed drifts."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # A session's threads would otherwise spin during the next session's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    sessions = [onnxruntime.InferenceSession(path, options) for path in paths]
    times: list[list[float]] = [[] for _ in paths]
    for _ in range(10):
        for session, own in zip(sessions, times, strict=True):
            port = session.get_inputs()[0]
            image = np.random.default_rng(0).random((1, *port.shape[1:]), np.float32)
            for _ in range(10):
                start = time.perf_counter()
                session.run(None, {port.name: image})
                own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own) for own in times]
