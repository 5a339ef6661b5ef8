"""Converts the network of tests/data/vectors/keras with tf2onnx, in its three styles.

    make_tf2onnx_fixtures.py FOLDER [WIDTH]

With WIDTH, each layer keeps only that many channels: tests/data/tf2onnx was made with 6.
expected.json holds TensorFlow's outputs for the vectors' input.png. This needs
tensorflow-cpu 2.13, tf2onnx 1.16, onnx 1.14 and pillow, which no test does.
"""

import json
import sys
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tensorflow as tf
import tf2onnx
from PIL import Image

VECTORS = Path(__file__).resolve().parent.parent / "tests/data/vectors/keras"
INPUT = "input_1:0"
OUTPUTS = {"output_cov": "output_cov/Sigmoid:0", "output_bbox": "output_bbox/BiasAdd:0"}


def read_weights(group: Any, width: int | None) -> list[Any]:
    weights = [group[name][()] for name in group.attrs["weight_names"]]
    filters = None if Path(group.name).name in OUTPUTS else width
    narrow = [weight[..., :filters] for weight in weights]
    if narrow and narrow[0].ndim == 4:
        kernel = narrow[0][:, :, :width]
        # Rescale, so that with fewer inputs the outputs keep the variance that batch norm expects.
        narrow[0] = kernel * (narrow[0].size / kernel.size) ** 0.5
    return narrow


def apply_layer(layer: Any, inputs: list[Any], weights: list[Any], style: str) -> Any:
    """Applies a layer. The style scale_and_shift uses the operations of TAO's Keras."""
    kind, config, x = layer["class_name"], layer["config"], inputs[0]
    if kind == "Conv2D":
        padding = [config["kernel_size"][0] // 2] * 2
        zeros = [[0, 0], [0, 0], padding, padding]
        if style == "folded":  # tf2onnx folds nothing into a convolution that follows a Pad
            x = tf.nn.conv2d(x, weights[0], config["strides"], zeros, data_format="NCHW")
        else:
            x = tf.nn.convolution(tf.pad(x, zeros), weights[0], config["strides"], "VALID", "NCHW")
        x = tf.nn.bias_add(x, weights[1], data_format="NCHW")
        return tf.sigmoid(x) if config["activation"] == "sigmoid" else x
    if kind == "BatchNormalization" and style != "scale_and_shift":
        options = {"epsilon": config["epsilon"], "data_format": "NCHW", "is_training": False}
        return tf.compat.v1.nn.fused_batch_norm(x, *weights, **options)[0]
    if kind == "BatchNormalization":
        gamma, beta, mean, variance = (weight.reshape(1, -1, 1, 1) for weight in weights)
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, config["epsilon"])
    return x + inputs[1] if kind == "Add" else tf.nn.relu(x)


def build_graph(width: int | None, style: str) -> Any:
    with h5py.File(VECTORS / "resnet18_pruned.hdf5") as file, tf.Graph().as_default() as graph:
        first, *layers = json.loads(file.attrs["model_config"])["config"]["layers"]
        shape = first["config"]["batch_input_shape"]
        tensors = {first["name"]: tf.compat.v1.placeholder(tf.float32, shape, first["name"])}
        for layer in layers:
            inputs = [tensors[source[0]] for source in layer["inbound_nodes"][0]]
            weights = read_weights(file["model_weights"][layer["name"]], width)
            with tf.name_scope(layer["name"]):
                tensors[layer["name"]] = apply_layer(layer, inputs, weights, style)
    return graph


def convert(graph: Any, path: Path, fold: bool) -> None:
    optimizers = tf2onnx.optimizer._get_optimizers()
    folding = {} if fold else {"remove_back_to_back": optimizers.pop("remove_back_to_back")}
    tf2onnx.convert.from_graph_def(
        graph.as_graph_def(),
        input_names=[INPUT],
        output_names=list(OUTPUTS.values()),
        opset=12,
        output_path=str(path),
    )
    optimizers.update(folding)


def main(folder: Path, width: int | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for style in ("folded", "batch_norm", "scale_and_shift"):
        graph = build_graph(width, style)
        convert(graph, folder / f"{style}.onnx", fold=style == "folded")

    image = np.asarray(Image.open(VECTORS / "input.png").convert("RGB"), np.float32) / 255
    outputs = tf.compat.v1.Session(graph=graph).run(OUTPUTS, {INPUT: [image.transpose(2, 0, 1)]})
    expected = {
        head: {"shape": values.shape, "values": [round(float(it), 6) for it in values.flat]}
        for head, values in outputs.items()
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else None)
