"""Exporting a model, and running the result in programs that we did not write."""

import configparser
import json
import re

import numpy as np
import onnx
import onnxruntime
from PIL import Image
from project import ROOT

VECTORS = ROOT / "tests/data/vectors/keras"
TAO_MODEL = VECTORS / "resnet18_pruned.hdf5"
IMAGE = VECTORS / "input.png"
INPUT, COVERAGE, BOXES = "input_1:0", "output_cov/Sigmoid:0", "output_bbox/BiasAdd:0"


def export(project, model, *arguments, name="model", settings=None):
    """Exports a model, runs ONNX's checker on it, and returns its path. Sets `project.log`."""
    path = project.folder / "out" / f"{name}.onnx"
    overrides = [f"--set={field}={value}" for field, value in (settings or {}).items()]
    project.log = project.run("export", "-m", model, "-o", path, *arguments, *overrides)
    onnx.checker.check_model(path, full_check=True)
    return path


def refusal(project, model, *arguments, status=255):
    """Runs an export that must fail and write nothing, and returns its output."""
    before = set(project.folder.rglob("*"))
    output = project.run("export", "-m", model, "-o", "out/no.onnx", *arguments, status=status)
    assert set(project.folder.rglob("*")) == before
    return output


def read_config(path):
    config = configparser.ConfigParser(interpolation=None)
    config.optionxform = str
    config.read_string(path.with_name(path.stem + "_nvinfer.txt").read_text())
    return config


def planes_of(image):
    pixels = np.atleast_3d(Image.open(image))
    return pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255


def run_onnx(path, images, as_written=False):
    """Runs a model. `as_written` stops Q/DQ nodes fusing into integer ones, which round biases."""
    options = onnxruntime.SessionOptions()
    if as_written:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: images})


def read_expected(folder):
    """Returns the coverage and the boxes that TensorFlow gave for IMAGE."""
    return heads_in(json.loads((folder / "expected.json").read_text()))


def heads_in(expected):
    heads = (expected["output_cov"], expected["output_bbox"])
    return [np.reshape(head["values"], head["shape"]) for head in heads]


def read_sample(path):
    """Returns an export's sample: its description, its input, and our own runtime's outputs."""
    folder = path.with_name(path.stem + "_sample")
    sample = json.loads((folder / "sample.json").read_text())
    images, *outputs = (
        np.fromfile(folder / tensor["file"], "<f4").reshape(tensor["shape"])
        for tensor in (sample["tensors"][name] for name in (INPUT, COVERAGE, BOXES))
    )
    return sample, images, outputs


def assert_close(got, want, tolerance):
    for got_head, want_head in zip(got, want, strict=True):
        np.testing.assert_allclose(got_head, want_head, rtol=0, atol=tolerance)


def documented_code():
    """Returns the functions that the Python blocks of docs/deploy.md define."""
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/deploy.md").read_text(), re.S):
        exec(block, names)
    return names
