"""Quantisation-aware training and INT8 export, judged by h5py, NumPy and ONNX Runtime."""

import configparser
import json
import re
import shutil
import struct

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest
from exports import (
    INPUT,
    TAO_MODEL,
    assert_close,
    export,
    read_sample,
    refusal,
    run_onnx,
)
from onnx import numpy_helper
from project import BATCH, BUILD, EPOCHS, SLIM, Project, read_weights

QAT = {"training_config.enable_qat": "true"}
FEW = ("--batches", 2, "--batch_size", 4)
# The outputs of a barely trained model change with any rounding.
ANY_LOSS = "--max_loss=100"


@pytest.fixture(scope="module")
def qat(template, tmp_path_factory):
    """A finished run in run/, with a checkpoint for each of its last steps."""
    project = Project(tmp_path_factory.mktemp("qat"))
    shutil.copytree(template.folder, project.folder, dirs_exist_ok=True)
    project.settings.update({**SLIM, **QAT})
    project.training_log = project.train("-r", "run", "--checkpoint_every", 1e-6)
    return project


def ranges_in(model):
    suffix = "_qdq/scaling_factor:0"
    weights = read_weights(model).items()
    return {name.removesuffix(suffix): value for name, value in weights if name.endswith(suffix)}


def read_cache(path):
    header, *lines = path.read_text().splitlines()
    assert header == "TRT-8503-EntropyCalibration2"
    entries = (line.rsplit(": ", 1) for line in lines)
    return {name: 127 * struct.unpack("!f", bytes.fromhex(bits))[0] for name, bits in entries}


def read_tensorfile(path):
    with h5py.File(path) as file:
        keys = (
            f"_tensorfile_array_key__{k}/_tensorfile_array_key_" for k in range(file.attrs["count"])
        )
        batches = [file[key] for key in keys]
        for batch in batches:
            assert batch.shape == tuple(file.attrs["shape"])
            assert (batch.dtype, batch.compression) == (np.float32, "gzip")
        return np.stack([batch[()] for batch in batches])


def write_tensorfile(path, batch):
    with h5py.File(path, "w") as file:
        file.attrs["count"], file.attrs["shape"] = 1, batch.shape
        file["_tensorfile_array_key__0/_tensorfile_array_key_"] = batch


def make_tensorfile(project, *arguments, status=0):
    overrides = [f"--set={override}" for override in project.overrides()]
    return project.run(
        "calibration_tensorfile", "-e", "demo_train.txt", *arguments, *overrides, status=status
    )


def run_as_written(model, images):
    """Returns every node's output, with node fusion turned off."""
    model = onnx.load(model)
    names = [node.output[0] for node in model.graph.node]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip(names, session.run(None, {INPUT: images}), strict=True))


def relative_error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def test_a_quantised_model_has_taos_layers(qat):
    with h5py.File(qat.model("run")) as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
        assert file["model_weights/input_1_qdq/input_1_qdq/scaling_factor:0"].shape == ()
    kinds = {layer["name"]: layer["class_name"] for layer in layers}
    configs = {layer["name"]: layer["config"] for layer in layers}
    assert (kinds["conv1"], kinds["output_cov"]) == ("QuantizedConv2D", "Conv2D")
    assert (configs["conv1"]["quantize"], configs["conv1"]["bitwidth"]) == (False, 8)
    assert (kinds["block_1a_relu"], configs["block_1a_relu"]["max_value"]) == ("ReLU", 6)
    assert kinds["block_1a_relu_qdq"] == "QDQ"
    ranges = ranges_in(qat.model("run"))
    assert 0.5 < ranges["input_1"] <= 1
    assert all(0 < value <= 6 for name, value in ranges.items() if "relu" in name)


def test_a_quantised_run_resumes_exactly(qat):
    shutil.copytree(qat.folder / "run", qat.folder / "again")
    for step in (7, 8):
        (qat.folder / f"again/checkpoints/step-{step}.ckpt").unlink()
    off = {"training_config.enable_qat": "false"}
    assert "has enable_qat: true" in qat.train("-r", "again", settings=off, status=255)
    assert "step 6" in qat.train("-r", "again")
    assert qat.model("again").read_bytes() == qat.model("run").read_bytes()


def test_a_quantised_model_goes_on_training_with_its_norms_frozen(qat):
    settings = {
        "model_config.pretrained_model_file": qat.model("run"),
        "model_config.freeze_bn": "true",
        EPOCHS: 1,
    }
    assert "quantised already" in qat.train("-r", "more", "--use_amp", settings=settings)
    before, after = read_weights(qat.model("run")), read_weights(qat.model("more"))
    assert all(np.array_equal(before[name], after[name]) for name in before if "moving" in name)
    assert ranges_in(qat.model("more")).keys() == ranges_in(qat.model("run")).keys()
    assert ranges_in(qat.model("more")) != ranges_in(qat.model("run"))


def test_ranks_take_the_largest_of_their_ranges(qat):
    # Train one step on all the frames. Each rank quantises with its own range, so only the first
    # layer's ranges match those of one rank. Training itself checks that the ranks end in
    # agreement.
    one_step = {EPOCHS: 1, "model_config.freeze_bn": "true"}
    qat.train("-r", "one", settings={**one_step, BATCH: 16})
    qat.train("-r", "two", "-np", 2, settings={**one_step, BATCH: 8})
    one, two = ranges_in(qat.model("one")), ranges_in(qat.model("two"))
    assert two["activation_1"] == pytest.approx(one["activation_1"], rel=1e-5)


def test_the_notebooks_commands_for_a_quantised_model(qat):
    measured = qat.evaluate("-m", qat.model("run"), "-f", "tlt")
    cost = re.findall(r"Validation cost: (\S+)", measured)
    assert cost == re.findall(r"Validation cost: (\S+)", qat.training_log)[-1:] != []
    flags = "-e run/experiment_spec.txt --cal_json_file final/qat.json --gen_ds_config"
    export(qat, qat.model("run"), *flags.split(), "--onnx_route", "tf2onnx", "--verbose")
    scales = json.loads((qat.folder / "final/qat.json").read_text())["tensor_scales"]
    assert len(scales) == len(ranges_in(qat.model("run")))
    assert not (qat.folder / "cal.bin").exists()


def test_learnt_ranges_travel_beside_a_float_model(qat):
    flags = ("--data_type", "int8", "--cal_cache_file", "qat.bin", "--cal_json_file", "qat.json")
    path = export(qat, qat.model("run"), *flags, "--gen_ds_config", name="float")
    nodes = onnx.load(path).graph.node
    assert {node.op_type for node in nodes} == {"Conv", "Clip", "Add", "Sigmoid"}
    scales = json.loads((qat.folder / "qat.json").read_text())["tensor_scales"]
    learnt = ranges_in(qat.model("run"))
    assert set(scales) <= {INPUT, *(node.output[0] for node in nodes)}
    assert sorted(scales.values()) == sorted(learnt.values())
    assert scales["block_1a_conv_2/BiasAdd:0"] == learnt["block_1a_bn_2"]
    assert read_cache(qat.folder / "qat.bin") == pytest.approx(scales)

    config = configparser.ConfigParser()
    config.read(path.with_name("float_nvinfer.txt"))
    assert config["property"]["network-mode"] == "1"
    assert config["property"]["int8-calib-file"] == "float_cal.bin"
    assert "--calib=qat.bin" in qat.log
    assert "--cal_cache_file" in refusal(qat, qat.model("run"), *flags)

    _, images, ours = read_sample(path)
    assert_close(run_onnx(path, images), ours, 1e-4)
    assert_close(read_sample(export(qat, path, "--gen_ds_config", name="back"))[2], ours, 1e-4)


def test_qdq_is_in_tensorrts_form_and_keeps_the_trained_integers(qat):
    path = export(qat, qat.model("run"), "--qdq", "--gen_ds_config", name="qdq")
    assert "--stronglyTyped" in qat.log
    assert "int8-calib-file=qdq_cal.bin" in path.with_name("qdq_nvinfer.txt").read_text()
    graph = onnx.load(path).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    makers = {node.output[0]: node.op_type for node in graph.node}
    for node in graph.node:
        sources = [makers.get(name) for name in node.input[:2]]
        if node.op_type == "QuantizeLinear":
            scale, zero = (constants[name] for name in node.input[1:])
            assert (scale > 0).all() and zero.dtype == np.int8 and not zero.any()
            assert scale.ndim == (node.input[0] in constants)
        elif node.op_type == "Conv":
            assert sources.count("DequantizeLinear") == (0 if "output_" in node.name else 2)
        elif node.op_type == "Add":
            assert sorted(sources) == ["Conv", "DequantizeLinear"]

    _, images, ours = read_sample(path)
    tensors = run_as_written(path, images)
    weights = read_weights(qat.model("run"))
    kernel = weights["conv1/kernel:0"]
    trained = np.round(kernel / max(kernel.max() / 127, kernel.min() / -128))
    trained *= np.sign(weights["bn_conv1/gamma:0"])
    assert np.array_equal(tensors["conv1/QuantizeLinear:0"], trained.transpose(3, 2, 0, 1))
    assert relative_error(tensors["output_bbox/BiasAdd:0"], ours[1]) < 0.01
    assert relative_error(run_onnx(path, images)[1], ours[1]) < 0.05

    back = onnx.load(export(qat, path, "--cal_json_file", "back.json", name="read_back")).graph
    (kernel,) = (tensor for tensor in back.initializer if tensor.name == "conv1/kernel:0")
    assert np.array_equal(numpy_helper.to_array(kernel), tensors["conv1/DequantizeLinear:0"])
    scales = json.loads((qat.folder / "back.json").read_text())["tensor_scales"]
    assert scales["block_1a_relu/Relu6:0"] == pytest.approx(
        weights["block_1a_relu_qdq/scaling_factor:0"]
    )


def entropy_range(values):
    """Returns the range of least KL divergence, by the textbook search over 2048 bins."""
    counts, edges = np.histogram(np.abs(values[values != 0]), 2048, (0, np.abs(values).max()))

    def divergence(kept):
        p = counts[:kept].astype(float)
        p[-1] += counts[kept:].sum()
        level = np.searchsorted(np.arange(128) * kept // 128, np.arange(kept), "right") - 1
        mass, used = np.bincount(level, counts[:kept]), np.bincount(level, p > 0)
        q = mass[level][p > 0] / used[level][p > 0]
        p = p[p > 0] / p.sum()
        return np.sum(p * np.log(p * q.sum() / q)) if q.all() else np.inf

    return edges[min(range(2048, 127, -1), key=divergence)]


def least_error_range(values):
    """Returns the range with the least squared error, by rounding the values themselves."""
    values = np.abs(values[values != 0])

    def error(limit):
        return np.square(
            np.minimum(np.rint(values * 127 / limit), 127) * limit / 127 - values
        ).sum()

    return min(np.linspace(0.5, 1, 200) * values.max(), key=error)


METHODS = {
    "largest magnitude": lambda values: np.abs(values).max(),
    "least squared error": least_error_range,
    "entropy": entropy_range,
}


def test_each_method_finds_its_textbook_range(tmp_path):
    values = np.random.default_rng(0).laplace(size=200_000).astype(np.float32)
    values[::2] = 0
    values.tofile(tmp_path / "values")
    ranges = Project(tmp_path).finish([BUILD / "tests/int8_ranges", "values"]).split()
    want = [method(values) for method in METHODS.values()]
    assert list(map(float, ranges)) == pytest.approx(want, rel=0.02)


def test_calibration_keeps_the_method_that_agrees_best(project):
    flags = ("--data_type", "int8", "--cal_image_dir", "data/images", "--cal_data_file", "one")
    path = export(project, TAO_MODEL, *flags, "--batches", 1, "--batch_size", 1, ANY_LOSS)
    tensors = run_as_written(path, read_tensorfile(project.folder / "one")[0])
    ranges = read_cache(project.folder / "cal.bin")
    assert set(ranges) == {INPUT, *(name for name in tensors if "output_" not in name)}
    assert ranges[INPUT] == pytest.approx(1)
    agreements = {
        name: float(re.search(rf"([\d.]+)% by {name}", project.log)[1]) for name in METHODS
    }
    best = METHODS[max(agreements, key=agreements.get)]
    for name in ("conv1/BiasAdd:0", "activation_1/Relu:0", "block_1b_relu/Relu:0"):
        assert ranges[name] == pytest.approx(best(tensors[name]), rel=0.02)


def test_a_tensorfile_calibrates_as_its_dataset_does(qat):
    make_tensorfile(qat, "-o", "deep/frames", "-m", 2)
    batches = read_tensorfile(qat.folder / "deep/frames")
    assert batches.shape == (2, 4, 3, 32, 48)
    assert "already exists" in make_tensorfile(qat, "-o", "deep/frames", status=255)
    assert "only 1 whole" in make_tensorfile(
        qat, "-o", "x", "-m", 2, "--use_validation_set", status=255
    )

    ptq = (qat.model("run"), "--qdq", "--force_ptq", *FEW)
    from_file = export(qat, *ptq, "--cal_data_file", "deep/frames", name="from_file")
    assert export(qat, *ptq, name="from_spec").read_bytes() == from_file.read_bytes()
    exact = export(qat, qat.model("run"), name="exact")
    assert "ranges are left out" in qat.log
    assert relative_error(run_onnx(from_file, batches[0])[1], run_onnx(exact, batches[0])[1]) < 0.1


def test_it_never_calibrates_on_noise_or_on_nothing(project):
    noise = np.random.default_rng(0).random((2, 3, 96, 160))
    write_tensorfile(project.folder / "noise", noise)
    write_tensorfile(project.folder / "small", noise[..., :80])
    write_tensorfile(project.folder / "bytes", 255 * noise)
    (project.folder / "empty").mkdir()
    for flags, message in [
        ((), "needs real images"),
        (("--cal_data_file", "absent"), "there is no absent"),
        (("--cal_image_dir", "mistyped", "-e", "demo_train.txt"), "mistyped"),
        (("--cal_image_dir", "empty"), "empty"),
        (("--cal_data_file", "noise"), "holds random noise"),
        (("--cal_data_file", "small"), "images of 80x96"),
        (("--cal_data_file", "bytes"), "input is 0 to 1"),
        (("--cal_data_file", "demo_train.txt"), "not a tensorfile"),
        (("--cal_data_file", TAO_MODEL), "not a tensorfile"),
        (
            ("--cal_image_dir", "data/images", *FEW, ANY_LOSS, "--cal_json_file=cal.bin"),
            "different names",
        ),
    ]:
        assert message in refusal(project, TAO_MODEL, "--data_type", "int8", *flags)
    for flags in (("--target_opset", 12), ("--data_type", "fp16")):
        assert flags[0] in refusal(project, TAO_MODEL, "--qdq", *flags, status=2)
