"""The backbones other than ResNet, against models that TAO built, pruned and quantised."""

import json
import re

import h5py
import numpy as np
import pytest
from exports import IMAGE, assert_close, documented_code, export, heads_in, read_sample, run_onnx
from project import EPOCHS, ROOT, read_weights

WITH_SAMPLE = ("-e", "demo_train.txt", "--gen_ds_config", "--sample_image", IMAGE)
WIDTH = "augmentation_config.preprocessing.output_image_width"
HEIGHT = "augmentation_config.preprocessing.output_image_height"
PRETRAINED = "model_config.pretrained_model_file"
# Config keys to ignore: those that pruning changes, or that do not affect a trained model's output.
INCIDENTAL = re.compile("filters|trainable|dtype|.*_(initializer|regularizer)")


def arch_settings(name):
    arch, depth, pooling = re.fullmatch(r"(\w+?)(\d\d)?(_pooling)?", name).groups()
    return {
        "model_config.arch": arch,
        "model_config.num_layers": depth or 0,
        "model_config.use_pooling": bool(pooling),
    }


def read_layers(path):
    with h5py.File(path) as file:
        return {
            layer["name"]: layer
            for layer in json.loads(file.attrs["model_config"])["config"]["layers"]
        }


def essentials(layer):
    """Returns a layer's kind, config and inputs, with Keras's equivalent forms made the same."""
    kind = layer["class_name"]
    config = {
        key: np.float32(value) if isinstance(value, float) else value
        for key, value in layer["config"].items()
        if not INCIDENTAL.fullmatch(key)
    }
    if kind == "ReLU" and config["max_value"] is None:
        kind, config = "Activation", {"name": config["name"], "activation": "relu"}
    if config.get("kernel_size") == [1, 1] or config.get("pool_size") == [2, 2]:
        del config["padding"]
    return kind, config, [source[0] for node in layer["inbound_nodes"] for source in node]


def assert_runs_as(project, model, want, name="model"):
    """Checks that the model gives `want` in our runtime and, once exported, in ONNX Runtime."""
    path = export(project, model, *WITH_SAMPLE, name=name)
    _, images, ours = read_sample(path)
    assert_close(ours, want, 1e-4)
    assert_close(run_onnx(path, images), want, 1e-4)
    return path


def test_we_build_taos_layers(run_tool, tmp_path, tao_backbone):
    settings = arch_settings(tao_backbone.name) | {WIDTH: 160, HEIGHT: 96}
    built = tmp_path / "built.hdf5"
    run_tool(
        "initial_model",
        ROOT / "specs/demo_train.txt",
        built,
        *(f"{field}={value}" for field, value in settings.items()),
    )
    ours, theirs = read_layers(built), read_layers(tao_backbone.model)
    built.unlink()
    assert ours.keys() == theirs.keys()
    for name, layer in theirs.items():
        assert essentials(ours[name]) == essentials(layer)


def test_taos_model_gives_tensorflows_outputs_also_through_onnx(project, tao_backbone):
    want = heads_in(tao_backbone.expected)
    exported = assert_runs_as(project, tao_backbone.model, want)
    assert_runs_as(project, exported, want, name="again")


def test_pruning_keeps_what_tao_keeps(project, tao_backbone):
    expected = tao_backbone.expected["pruned"]
    project.run("prune", "-m", tao_backbone.model, "-o", "pruned.hdf5", *expected["flags"].split())
    weights = read_weights(project.folder / "pruned.hdf5")
    assert sum(values.size for values in weights.values()) == expected["param_count"]
    assert_runs_as(project, "pruned.hdf5", heads_in(expected))


def test_trains_resumes_and_exports_in_int8(project, tao_backbone):
    project.settings |= {
        PRETRAINED: tao_backbone.model,
        "model_config.load_graph": "true",
        "training_config.enable_qat": "true",
        "training_config.checkpoint_interval": 1,
        WIDTH: 64,
        HEIGHT: 64,
    }
    project.train("-r", "run")
    model = project.model("run")
    quantizers = [
        name for name, layer in read_layers(model).items() if layer["class_name"] == "QDQ"
    ]
    assert sorted(quantizers) == tao_backbone.expected["quantized"]

    unbroken = model.read_bytes()
    max(
        (project.folder / "run/checkpoints").glob("*.ckpt"),
        key=lambda path: path.stat().st_mtime_ns,
    ).unlink()
    model.unlink()
    assert "Resuming" in project.train("-r", "run")
    assert model.read_bytes() == unbroken

    for name, flags in (("trained", ()), ("calibrated", ("--force_ptq",))):
        sample = ("--gen_ds_config", "--sample_image", "data/images/000000.png")
        path = export(project, model, "--qdq", *sample, *flags, name=name)
        _, images, ours = read_sample(path)
        assert all(np.isfinite(head).all() for head in run_onnx(path, images))
        for got, want in zip(run_onnx(path, images, as_written=True), ours, strict=True):
            assert np.linalg.norm(got - want) < 0.05 * np.linalg.norm(want)


@pytest.mark.parametrize("use_batch_norm", [True, False])
def test_a_pretrained_backbone_loads_whole(project, use_batch_norm):
    project.settings |= arch_settings("mobilenet_v1") | {EPOCHS: 1}
    project.train("-r", "first")
    project.settings |= {
        PRETRAINED: project.model("first"),
        "model_config.use_batch_norm": use_batch_norm,
        "model_config.freeze_blocks": "[0, 1]",
    }
    log = project.train("-r", "second")
    assert re.search(r"Loaded (\d+) of the backbone's \1 layers", log)
    assert "Frozen (3): conv1, conv_dw_1, conv_pw_1" in log
    assert ("Folded into their convolutions" in log) != use_batch_norm
    assert "Resuming" in project.train("-r", "second", settings={EPOCHS: 2})


def test_an_export_serves_as_pretrained_weights_for_convolutions_without_a_bias(project):
    project.settings |= arch_settings("mobilenet_v1") | {EPOCHS: 1}
    project.train("-r", "first")
    project.settings |= {
        PRETRAINED: export(project, project.model("first")),
        "model_config.use_batch_norm": False,
    }
    assert "Loaded 23 of the backbone's 23 layers" in project.train("-r", "second")
    assert "Resuming" in project.train("-r", "second", settings={EPOCHS: 2})


def test_calibration_leaves_a_padded_image_its_whole_range(project):
    project.settings |= arch_settings("mobilenet_v1") | {EPOCHS: 1}
    project.train("-r", "run")
    export(project, project.model("run"), "--force_ptq", "--cal_json_file", "ranges.json")
    ranges = json.loads((project.folder / "ranges.json").read_text())["tensor_scales"]
    assert ranges["input_1:0"] == ranges["conv1_pad/Pad:0"] == 1


@pytest.mark.parametrize("size", [(128, 96), (144, 112)])
def test_the_documented_decoder_follows_a_stride_of_32(project, size):
    settings = arch_settings("efficientnet_b0") | {WIDTH: size[0], HEIGHT: size[1]}
    project.train("-r", "run", settings=settings | {EPOCHS: 1})
    path = export(project, project.model("run"), "--gen_ds_config")
    sample = read_sample(path)[0]
    want = np.array([it["box"] for it in sample["detections"]])
    assert len(want) > 0

    # Nearly tied coverages would make NMS choose differently, so it suppresses nothing here.
    image = path.with_name("model_sample") / "input.png"
    got = np.array([box for _, _, box in documented_code()["detect"](path, image, [(0, 1)] * 3)])
    assert np.abs(got[:, None] - want).max(axis=2).min(axis=0).max() < 0.005


def test_boxes_stay_in_place_where_the_stride_does_not_divide_the_input(project):
    """Decoding must place the grid's cells on the input exactly where training placed them."""
    project.settings |= arch_settings("efficientnet_b0") | {WIDTH: 112, HEIGHT: 80, EPOCHS: 1}
    assert "the network's stride is 32" in project.train("-r", "run")
    with h5py.File(project.model("run"), "r+") as file:
        for head, bias in (("output_bbox", 0.1), ("output_cov", 9)):
            file[f"model_weights/{head}/{head}/kernel:0"][...] = 0
            file[f"model_weights/{head}/{head}/bias:0"][...] = bias
    path = export(project, project.model("run"), "--gen_ds_config", "--decode")
    assert "DeepStream rounds these steps up" in project.log
    sample, images, _ = read_sample(path)
    boxes = run_onnx(path, images)[2][0]
    last_cell = [3 * 112 / 4 + 4, 2 * 80 / 3 + 4]
    np.testing.assert_allclose(boxes[:, 2:].max(0), last_cell, atol=1e-3)
    np.testing.assert_allclose(
        np.max([each["box"][2:] for each in sample["detections"]], 0), last_cell, atol=1e-3
    )
