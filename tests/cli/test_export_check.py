"""Every export checks itself against the trained model, and carries its measured thresholds."""

import json
import re
import shutil
import sys

import h5py
import numpy as np
import onnx
import pytest
from exports import TAO_MODEL, export, read_config, read_sample, refusal, run_onnx
from init_project import files_under, mean_ap
from PIL import Image
from project import BIN, HEIGHT, ROOT, without_error_tables

PREPROCESSING = "augmentation_config.preprocessing"


def scores_in(text):
    """Returns the trained model's figures and the export's, from the table of the check."""
    rows = re.findall(r"^ +(?:trained model|\w+ export)((?: +[\d.]+){3})$", text, re.M)
    return [list(map(float, row.split())) for row in rows]


def thresholds_in(config):
    return [float(config[f"class-attrs-{c}"]["pre-cluster-threshold"]) for c in range(3)]


def edited_copy(learnt, project, edit):
    path = shutil.copy(learnt.model("run"), project.folder / "edited.hdf5")
    with h5py.File(path, "r+") as file:
        edit(file)
    return path


def scale_weights(file, name, factor):
    weights = file[f"model_weights/{name.partition('/')[0]}/{name}:0"]
    weights[...] = factor * weights[()]


@pytest.mark.parametrize("flags", [[], ["--data_type=fp16"], ["--qdq"]], ids=str)
def test_the_check_agrees_with_evaluate_and_with_onnx_runtime(learnt, project, flags):
    path = export(project, learnt.model("run"), "--gen_ds_config", *flags)
    trained, exported = scores_in(project.log)
    assert scores_in(path.with_name("model_card.md").read_text()) == [trained, exported]
    for model, figures, tolerance in ((learnt.model("run"), trained, 0.06), (path, exported, 1.5)):
        ap50 = re.search(r"COCO AP50 \(in %\): (\S+)", learnt.evaluate("-m", model))[1]
        assert figures[0] == pytest.approx(float(ap50), abs=tolerance)

    script = (sys.executable, ROOT / "scripts/bench/deepstream_rules.py", "--images", "data/images")
    output = learnt.finish([*script, "-e", "run/experiment_spec.txt", "-m", path, *flags])
    ours, theirs = map(float, re.findall(r": ([\d.]+)$", output, re.M))
    assert abs(ours - theirs) <= 1.5
    assert exported[1] == pytest.approx(theirs, abs=1.5)


def test_fp16_has_float_ports_and_half_the_size(learnt, project):
    full = export(project, learnt.model("run"), name="full")
    half = export(project, learnt.model("run"), "--data_type=fp16", "--decode", "--gen_ds_config")
    graph = onnx.load(half).graph
    ports = (graph.input[0], *graph.output[:2])
    assert {port.type.tensor_type.elem_type for port in ports} == {onnx.TensorProto.FLOAT}
    kernels = (it for it in graph.initializer if "kernel" in it.name)
    assert {it.data_type for it in kernels} == {onnx.TensorProto.FLOAT16}
    assert half.stat().st_size < 0.51 * full.stat().st_size
    _, images, ours = read_sample(half)
    for got, want in zip(run_onnx(half, images)[:2], ours, strict=True):
        assert np.linalg.norm(got - want) < 0.01 * np.linalg.norm(want)


def test_a_layer_that_overflows_fp16_is_named(learnt, project):
    def blow_up(file):
        for name in ("stem_bn_1/gamma", "stem_bn_1/beta"):
            scale_weights(file, name, 2.0**14)
        scale_weights(file, "stem_conv_2/kernel", 2.0**-14)

    model = edited_copy(learnt, project, blow_up)
    assert re.search(r"stem_\w+_1.* FP16", refusal(project, model, "--data_type=fp16"))


def test_the_measured_thresholds_reach_the_config_and_inference(learnt, project):
    table = without_error_tables(learnt.evaluate("-m", learnt.model("run"), "--threads=1"))
    best = [float(row.split()[9]) for row in re.findall(r"^  (?:disc|crate|cone) .*", table, re.M)]
    with h5py.File(learnt.model("run")) as file:
        assert [it["nms"] for it in json.loads(file.attrs["dnv2_thresholds"])] == best
    path = export(project, learnt.model("run"), "--gen_ds_config")
    assert thresholds_in(read_config(path)) == best
    # The ONNX file carries them too, though it has no path to the dataset.
    assert thresholds_in(read_config(export(project, path, "--gen_ds_config", name="b"))) == best
    assert "Nothing was checked" in project.log

    project.run("inference", "-m", learnt.model("run"), "-i", "data/images", "-r", "found")
    at_thresholds = scores_in(path.with_name("model_card.md").read_text())[1][1]
    found = learnt.evaluate("--detections", project.folder / "found/labels")
    assert mean_ap(found) == pytest.approx(at_thresholds, abs=1.5)
    for file in (project.folder / "found/labels").iterdir():
        for name, *_, score in map(str.split, file.read_text().splitlines()):
            assert float(score) >= best[["disc", "crate", "cone"].index(name)] - 5e-4


def test_a_model_without_thresholds_gets_them_measured(learnt, project):
    stored = read_config(export(project, learnt.model("run"), "--gen_ds_config"))
    model = edited_copy(learnt, project, lambda file: file.attrs.pop("dnv2_thresholds"))
    measured = read_config(export(project, model, "--gen_ds_config", name="b"))
    assert thresholds_in(measured) == pytest.approx(thresholds_in(stored), abs=0.05)


def test_damaged_thresholds_are_refused(learnt, project):
    for text in ("[]", "{", '[{"nms":2,"dbscan":0}]', "[1,2,3]"):
        model = edited_copy(
            learnt, project, lambda file, text=text: file.attrs.create("dnv2_thresholds", text)
        )
        assert "dnv2_thresholds is damaged" in refusal(project, model)


def test_ruined_ranges_fail_by_name_and_leave_no_file(learnt, project):
    model = onnx.load(export(project, learnt.model("run"), "--qdq"))
    for tensor in model.graph.initializer:
        if tensor.name.endswith("_qdq/scale:0"):
            tensor.raw_data = (np.frombuffer(tensor.raw_data, "<f4") / 100).tobytes()
    onnx.save(model, project.folder / "ruined.onnx")
    flags = ("--qdq", "--gen_ds_config", "-e", learnt.folder / "run/experiment_spec.txt")
    assert "INT8 ranges do not fit the images" in refusal(project, "ruined.onnx", *flags)
    export(project, "ruined.onnx", *flags, "--max_loss=100", name="accepted")


def test_a_sensitive_layer_is_left_in_floating_point(learnt, project):
    def unbalance(file):
        """Makes one channel dwarf the others, without changing what the network computes."""
        for name in ("gamma", "beta"):
            file[f"model_weights/stem_bn_1/stem_bn_1/{name}:0"][0] *= 1000
        file["model_weights/stem_bn_1/stem_bn_1/beta:0"][0] = 1000
        file["model_weights/stem_conv_2/stem_conv_2/kernel:0"][:, :, 0] /= 1000

    path = export(project, edited_copy(learnt, project, unbalance), "--qdq")
    assert "with stem_relu_1 in floating point" in project.log
    rounded = {node.input[0] for node in onnx.load(path).graph.node if "Quantize" in node.op_type}
    assert not rounded & {"stem_relu_1/Relu:0", "stem_conv_2/kernel:0"}
    assert "stem_conv_1/kernel:0" in rounded


def test_frames_at_a_wrong_scale_fail_by_name(learnt, project):
    # Like TAO's, this model records nothing, so only the spec says that its frames were padded.
    def forget(file):
        for name in ("dnv2_training_frames", "dnv2_spec"):
            del file.attrs[name]

    for image in (project.folder / "data/images").iterdir():
        canvas = Image.new("RGB", (512, 384))
        canvas.paste(Image.open(image))
        canvas.save(image)
    project.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    fields = learnt.settings | {f"{PREPROCESSING}.enable_auto_resize": "false"}
    fields |= {f"{PREPROCESSING}.scale_width": 0.75, f"{PREPROCESSING}.scale_height": 0.83}
    flags = [f"--set={override}" for override in project.overrides(fields)]
    output = refusal(
        project,
        edited_copy(learnt, project, forget),
        "-e",
        "demo_train.txt",
        "--gen_ds_config",
        *flags,
    )
    assert "objects are seen at a wrong scale" in output


def test_an_unreadable_image_does_not_switch_the_check_off(learnt, project):
    (project.folder / "data/images/000007.png").write_text("not an image")
    assert "000007.png" in refusal(project, learnt.model("run"))


def test_two_exports_into_one_folder_each_keep_their_own_files(learnt, project):
    commands = [
        [BIN / "detectnet_v2", "export", "-m", model, "--gen_ds_config", "--threads=1", "-o"]
        for model in (
            export(project, learnt.model("run"), name=name, settings={HEIGHT: height})
            for name, height in (("a", 64), ("b", 96))
        )
    ]
    for folder in map(str, range(5)):
        rivals = [project.spawn([*it, f"{folder}/{n}.onnx"]) for n, it in enumerate(commands)]
        for rival in rivals:
            output = rival.communicate()[0]
            assert rival.returncode == 0, output
        fragments = (project.folder / folder).glob("*nvinfer_config.txt")
        assert {re.search(r"dims=(.*)", it.read_text())[1] for it in fragments} == {
            "3;64;96",
            "3;96;96",
        }


def test_a_chosen_size_that_loses_objects_gets_a_warning(learnt, project):
    export(project, learnt.model("run"), "--input_size=384x320")
    assert "This input size suits only" in project.log


def test_without_labels_it_is_checked_on_the_calibration_images(project):
    export(project, TAO_MODEL, "--cal_image_dir=data/images")
    assert "on 20 calibration images, with the model's own detections as labels" in project.log
    export(project, TAO_MODEL, name="unchecked")
    assert "Nothing was checked" in project.log


def test_the_folder_is_complete_wherever_it_is_copied(learnt, project):
    flags = ("--qdq", "--gen_ds_config", "--cal_json_file=out/ranges.json")
    moved = shutil.move(export(project, learnt.model("run"), *flags).parent, project.folder / "b")
    keys = read_config(moved / "model.onnx")["property"]
    for key in ("onnx-file", "labelfile-path", "int8-calib-file"):
        assert "/" not in keys[key] and (moved / keys[key]).is_file()
    assert "enable_qat: true" in (moved / "model_tao_spec.txt").read_text()
    for path, content in files_under(moved).items():
        for private in (learnt.folder.name, "my $run", "out/"):
            assert private.encode() not in content or path.suffix in (".onnx", ".bin"), path
        assert str(learnt.folder).encode() not in content, path
