"""ONNX files that other programs wrote: tf2onnx's, and small ones from ONNX's own helpers."""

import numpy as np
import onnx
import pytest
from exports import (
    IMAGE,
    assert_close,
    export,
    read_expected,
    read_sample,
    refusal,
    run_onnx,
)
from onnx import helper, numpy_helper
from project import EPOCHS, read_weights

WITH_SAMPLE = ("-e", "demo_train.txt", "--gen_ds_config", "--sample_image", IMAGE)


def node(operation, inputs, output, **attributes):
    return helper.make_node(operation, inputs.split(), [output], **attributes)


def stem(output="y", **attributes):
    return node("Conv", "x kernel", output, **({"pads": [1] * 4} | attributes))


def save_detector(project, nodes, channels=3, opset=12, size=(32, 48), edit=None):
    """Saves an ONNX detector: `nodes`, which turn image `x` into 4 channels `y`, and two heads."""
    random = np.random.default_rng(1)
    shapes = {
        "kernel": (4, channels, 3, 3),
        "one_each": (4, 1, 3, 3),
        "cov_kernel": (3, 4, 1, 1),
        "box_kernel": (12, 4, 1, 1),
    }
    shapes |= {"scale": (1, 4, 1, 1), "shift": (4, 1, 1), "number": (), "row": (48,), "four": (4,)}
    constants = {name: np.float32(random.normal(size=shape) / 3) for name, shape in shapes.items()}
    constants |= {"variance": np.float32([0.5, 1, 2, 3]), "zero": np.float32(0)}
    constants |= {"six": np.float32(6), "border": np.int64([0, 0, 1, 1] * 2)}
    heads = [
        node("Conv", "y box_kernel", "output_bbox"),
        node("Conv", "y cov_kernel", "logits"),
        node("Sigmoid", "logits", "output_cov"),
    ]
    graph = helper.make_graph(
        nodes + heads,
        "detector",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", channels, *size])],
        [helper.make_empty_tensor_value_info(name) for name in ("output_cov", "output_bbox")],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", opset)])
    if edit:
        edit(model)
    path = project.folder / "foreign.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def pool(operation, source, **attributes):
    return node(operation, source, "y", kernel_shape=[3, 3], strides=[2, 2], **attributes)


@pytest.mark.parametrize("style", ["scale_and_shift", "batch_norm", "folded"])
def test_a_tf2onnx_conversion_gives_tensorflows_outputs(project, data, style):
    path = export(project, data / f"tf2onnx/{style}.onnx", *WITH_SAMPLE)
    _, images, ours = read_sample(path)
    assert_close(ours, read_expected(data / "tf2onnx"), 1e-4)
    assert_close(run_onnx(path, images), ours, 1e-4)


def test_a_tf2onnx_conversion_can_be_trained(project, data):
    settings = {
        "model_config.pretrained_model_file": data / "tf2onnx/scale_and_shift.onnx",
        "model_config.load_graph": "true",
        EPOCHS: 1,
    }
    project.train("-r", "run", settings=settings)
    path = export(project, project.model("run"), "--gen_ds_config")
    _, images, ours = read_sample(path)
    assert_close(run_onnx(path, images), ours, 1e-4)


PADDED_CONV = node("Conv", "p kernel", "y")
FOREIGN = {
    "pad_node": ([node("Pad", "x border zero", "p"), PADDED_CONV], {}),
    "old_pad_node": ([node("Pad", "x", "p", pads=[0, 0, 1, 1] * 2), PADDED_CONV], {"opset": 9}),
    "same_padding_in_grey": ([stem(pads=None, auto_pad="SAME_UPPER")], {"channels": 1}),
    "constant_node": (
        [
            node("Constant", "", "k", value=numpy_helper.from_array(np.float32([0.5]))),
            node("Identity", "k", "alias"),
            stem("c"),
            node("Mul", "alias c", "m"),
            node("Identity", "m", "y"),
        ],
        {},
    ),
    "shift_of_a_shared_tensor": (
        [
            stem("c"),
            node("Identity", "c", "i"),
            node("Add", "i shift", "s"),
            node("Add", "s c", "y"),
        ],
        {},
    ),
    "norms_that_cannot_fold": (
        [
            stem("c"),
            node("Relu", "c", "r"),
            node("BatchNormalization", "r four four four variance", "n", epsilon=0.1),
            node("Add", "number n", "a"),
            node("Mul", "a scale", "y"),
        ],
        {},
    ),
    "relu6": ([stem("c"), node("Mul", "c six", "m"), node("Clip", "m zero six", "y")], {}),
    "max_pool_after_relu": (
        [stem("c"), node("Relu", "c", "r"), pool("MaxPool", "r", pads=[1] * 4)],
        {},
    ),
    "max_pool_with_zeros": ([stem("c"), node("Pad", "c border", "p"), pool("MaxPool", "p")], {}),
    "tensorflows_padding": ([stem(pads=None, auto_pad="SAME_UPPER", strides=[2, 2])], {}),
    "padded_activation": ([stem("c"), node("Pad", "c border", "p"), node("Relu", "p", "y")], {}),
    "strided_depthwise": (
        [stem("c"), node("Conv", "c one_each", "y", group=4, pads=[1] * 4, strides=[2, 2])],
        {},
    ),
    "swish": ([stem("c"), node("Sigmoid", "c", "s"), node("Mul", "s c", "y")], {}),
    "average_pool": ([stem("c"), pool("AveragePool", "c", pads=[1] * 4, count_include_pad=1)], {}),
}


@pytest.mark.parametrize(("nodes", "options"), FOREIGN.values(), ids=FOREIGN)
def test_we_compute_what_onnx_runtime_does(project, nodes, options):
    source = save_detector(project, nodes, **options)
    channels = options.get("channels", 3)
    settings = {"augmentation_config.preprocessing.output_image_channel": channels}
    path = export(project, source, *WITH_SAMPLE, settings=settings)
    _, images, ours = read_sample(path)
    for model in (source, path):
        assert_close(run_onnx(model, images), ours, 1e-4)
    if channels == 1:
        lines = path.with_name("nvinfer_config.txt").read_text().splitlines()
        assert {"offsets=0", "model-color-format=2", "infer-dims=1;32;48"} < set(lines)


def test_an_open_size_is_that_of_nvidias_models(project):
    export(project, save_detector(project, [stem()], size=("height", "width")))
    assert "[N, 3, 544, 960]" in project.log


def test_what_we_would_compute_differently_is_refused(project):
    weights_only = "can serve only as pretrained_model_file"
    for nodes, *messages in [
        ([stem("c"), node("Clip", "c zero", "y")], "other bounds than 0 and 6", weights_only),
        ([stem("c"), node("QuantizeLinear", "c six", "y")], "is not symmetric INT8"),
        ([stem("c"), pool("MaxPool", "c", pads=[1] * 4)], "leaves its padding out"),
        ([stem("c"), pool("AveragePool", "c", pads=[1] * 4)], "leaves its padding out"),
        ([stem("c"), pool("MaxPool", "c", ceil_mode=1)], "rounds its output size up"),
        ([node("Pad", "x border", "p", mode="reflect"), PADDED_CONV], "does not just put zeros"),
        ([stem(dilations=[2, 2])], "is dilated"),
        ([stem(group=2)], "has 2 groups"),
        ([stem(strides=[1, 2])], "only a square"),
        ([stem("c"), node("Mul", "c row", "y")], "one value for each channel"),
        ([stem("c"), node("Elu", "c", "y", name="act/Elu")], "act/Elu (Elu)"),
        ([stem("c"), node("LeakyRelu", "c", "y")], "another slope than 0.1", weights_only),
        ([stem("c"), node("Concat", "c c", "y", axis=2)], "does not join channels"),
        ([stem("c"), node("Relu", "c", "y", domain="mine")], "(mine.Relu) is not supported"),
        ([node("Relu", "c", "y"), stem("c")], "before any node computes it"),
    ]:
        output = refusal(project, save_detector(project, nodes))
        assert all(message in output for message in messages), output


def test_a_model_that_is_refused_still_gives_pretrained_weights(project):
    convolution = node("Conv", "x wide_kernel", "c", name="conv1/convolution", pads=[3] * 4)
    nodes = [convolution, node("Clip", "c zero", "r"), node("Conv", "r narrowing", "y")]
    weights = {"wide_kernel": (64, 3, 7, 7), "narrowing": (4, 64, 1, 1)}

    def add_weights(model):
        for name, shape in weights.items():
            values = np.full(shape, 0.01, np.float32)
            model.graph.initializer.append(numpy_helper.from_array(values, name))

    settings = {
        "model_config.pretrained_model_file": save_detector(project, nodes, edit=add_weights),
        "model_config.freeze_blocks": 0,
        EPOCHS: 1,
    }
    project.train("-r", "run", settings=settings)
    assert (read_weights(project.model("run"))["conv1/kernel:0"] == np.float32(0.01)).all()


def replace_kernel(values):
    return lambda model: model.graph.initializer[0].CopyFrom(
        numpy_helper.from_array(values, "kernel")
    )


def pad_the_boxes(model):
    next(each for each in model.graph.node if each.output == ["output_bbox"]).output[0] = "boxes"
    model.graph.node.append(node("Pad", "boxes border", "output_bbox"))


def test_other_models_and_damaged_ones_are_told_apart(project):
    external = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL)
    for edit, message in [
        (lambda model: model.graph.output.pop(), "not a DetectNet_v2 detector"),
        (pad_the_boxes, "output_bbox is padded after the head"),
        (replace_kernel(np.zeros((4, 3, 3, 3), np.float64)), "only models in float32"),
        (replace_kernel(np.full((4, 3, 3, 3), np.nan, np.float32)), "NaN or infinity"),
        (replace_kernel(np.zeros((4, 2, 3, 3), np.float32)), "for an input of 3 channels"),
        (lambda model: model.graph.initializer[0].dims.append(9999), "is damaged"),
        (lambda model: model.graph.initializer[0].MergeFrom(external), "in another file"),
        (
            lambda model: helper.set_model_props(model, {"dnv2_format_version": "2"}),
            "newer release",
        ),
    ]:
        assert message in refusal(project, save_detector(project, [stem()], edit=edit))
    assert "past the limit" in refusal(project, save_detector(project, [stem()], size=(16, 2**40)))


def test_truncated_foreign_and_encrypted_files_get_distinct_errors(project, data):
    cipher = np.random.default_rng(1).bytes(4096)
    files = {
        "cut.onnx": ((data / "tf2onnx/folded.onnx").read_bytes()[:9000], "cut short at 9000"),
        "cut.hdf5": ((data / "formats/model_v1.hdf5").read_bytes()[:8000], "cut short at 8000"),
        "image.onnx": (IMAGE.read_bytes(), "not an HDF5 file or an ONNX one"),
        "model.tlt": (cipher, "a .tlt model is encrypted"),
        "model.etlt": (cipher, "encrypted export for deployment"),
    }
    for name, (content, _) in files.items():
        (project.folder / name).write_bytes(content)
        output = refusal(project, name)
        assert [it for it, (_, message) in files.items() if message in output] == [name]
