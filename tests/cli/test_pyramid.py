"""The feature pyramid and version 2 of the modern recipe, from training to deployment."""

import re
import shutil
import signal

import h5py
import numpy as np
import onnx
import pytest
from exports import assert_close, export, read_sample, refusal, run_onnx
from init_project import CLASSES, HANDLERS, LINE, mean_ap
from project import (
    ACCUMULATE,
    ARCH,
    BATCH,
    EPOCHS,
    HEIGHT,
    PRETRAINED,
    PYRAMID,
    VERSION_2,
    VISUALIZER,
    WIDTH,
    fraction_apart,
    read_until,
    read_weights,
)

SAMPLE = ("--gen_ds_config", "--sample_image", "data/images/000000.png")


@pytest.fixture
def pruned(learnt, project):
    """A project that retrains a slim copy of the learnt pyramid, which keeps its runs quick."""
    project.run("prune", "-m", learnt.model("run"), "-o", "pruned.hdf5", "--target_flops", 0.15)
    project.settings |= {**PYRAMID, PRETRAINED: "pruned.hdf5", "model_config.load_graph": "true"}
    return project


def assert_exports_alike(project, model, *flags, name="model"):
    path = export(project, model, *SAMPLE, *flags, name=name)
    _, images, ours = read_sample(path)
    assert_close(run_onnx(path, images), ours, 1e-4)
    return path, ours


def test_it_learns_and_saves_the_weights_that_it_validated(learnt):
    assert mean_ap(learnt.log) > 70
    assert mean_ap(learnt.evaluate("-m", learnt.model("run"), "--threads=1")) == mean_ap(learnt.log)
    assert "data:image" in (learnt.folder / "run/report.html").read_text()


def test_inference_resizes_as_training_did(learnt):
    field = "clustering_config.nms_confidence_threshold=0.01"
    low = [f"--set={HANDLERS}[{name}].{field}" for name in CLASSES]
    learnt.run("inference", "-m", learnt.model("run"), "-i", "data/images", "-r", "found", *low)
    found = mean_ap(learnt.evaluate("--detections", "found/labels"))
    assert found == pytest.approx(mean_ap(learnt.log), abs=1.5)


def test_an_export_has_only_plain_operators_and_reads_back(learnt, project):
    path, outputs = assert_exports_alike(project, learnt.model("run"))
    assert outputs[0].shape == (1, 3, 10, 12)
    assert "tao deploy and Isaac ROS assume 16" in project.log
    operators = {node.op_type for node in onnx.load(path).graph.node}
    assert operators == {"Conv", "Relu", "Add", "Resize", "Slice", "Sigmoid"}
    assert_close(assert_exports_alike(project, path, name="again")[1], outputs, 1e-5)

    # At a multiple of 32 there is nothing to crop, and at another size there is again.
    whole, _ = assert_exports_alike(project, path, f"--set={HEIGHT}=64", name="whole")
    assert "Slice" not in {node.op_type for node in onnx.load(whole).graph.node}
    assert_exports_alike(project, whole, f"--set={WIDTH}=48", name="odd")


def test_other_resizing_and_cropping_in_a_file_is_refused(learnt, project):
    model = onnx.load(export(project, learnt.model("run")))
    resize = next(node for node in model.graph.node if node.op_type == "Resize")
    next(it for it in resize.attribute if it.name == "mode").s = b"linear"
    onnx.save(model, project.folder / "linear.onnx")
    assert "does not just repeat each pixel" in refusal(project, "linear.onnx")

    shutil.copy(learnt.model("run"), project.folder / "shifted.hdf5")
    with h5py.File(project.folder / "shifted.hdf5", "r+") as file:
        config = file.attrs["model_config"]
        config = config.decode() if isinstance(config, bytes) else config
        file.attrs["model_config"] = config.replace("[[0,1],[0,0]]", "[[1,0],[0,0]]")
    assert "has cropping [[1,0],[0,0]]" in refusal(project, "shifted.hdf5")


def test_a_pruned_pyramid_trains_under_qat_and_exports_in_int8(pruned):
    pruned.train("-r", "run", settings={"training_config.enable_qat": "true", VISUALIZER: "true"})
    for name, flags in (("trained", ()), ("calibrated", ("--force_ptq",))):
        path = export(pruned, pruned.model("run"), "--qdq", *SAMPLE, *flags, name=name)
        _, images, ours = read_sample(path)
        for got, want in zip(run_onnx(path, images, as_written=True), ours, strict=True):
            assert np.linalg.norm(got - want) < 0.05 * np.linalg.norm(want)
        pruned.evaluate("-m", path)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_two_ranks_that_are_killed_resume_to_the_same_bits(pruned, device, request):
    if device == "cuda":
        request.getfixturevalue("stand_in_gpu")
        pruned.environment["DETECTNET_V2_STAND_IN_GPU"] = "late=1"
    pruned.device = device
    pruned.settings |= {BATCH: 1, ACCUMULATE: 2, EPOCHS: 10}
    flags = ("-np", 2, "--use_amp", "--enable_determinism", "--checkpoint_every", 1e-6)
    pruned.train("-r", "unbroken", *flags)

    with pruned.start("-r", "killed", *flags) as process:
        read_until(process, "Saving checkpoints for step-7.")
        process.send_signal(signal.SIGKILL)
        process.stdout.read()
    assert "Resuming" in pruned.train("-r", "killed", *flags)
    # The model holds the averaged weights, and the checkpoint the raw ones too.
    for file in ("weights/model.hdf5", "checkpoints/step-40.ckpt"):
        assert (
            len({(pruned.folder / run / file).read_bytes() for run in ("killed", "unbroken")}) == 1
        )


def test_a_gpu_learns_what_the_cpu_does(pruned, stand_in_gpu):
    pruned.settings[EPOCHS] = 1
    pruned.train("-r", "cpu")
    pruned.device = "cuda"
    pruned.environment |= {"DETECTNET_V2_STAND_IN_GPU": "", "NVIDIA_TF32_OVERRIDE": "0"}
    pruned.train("-r", "gpu")
    start = pruned.folder / "cpu/model.epoch-0.hdf5"
    assert fraction_apart(start, pruned.model("cpu"), pruned.model("gpu")) < 0.02


def test_no_object_a_thousand_and_a_single_pixel_train_without_a_nan(pruned):
    labels = sorted((pruned.folder / "data/labels").iterdir())
    corners = [(3 * (i % 40), 3 * (i // 40)) for i in range(1000)]
    texts = [
        "",
        "".join(LINE.format("disc", x, y, x + 7, y + 7) for x, y in corners),
        LINE.format("cone", 60, 40, 61, 41) + LINE.format("crate", 0, 0, 1, 1),
    ]
    for index, label in enumerate(labels):
        label.write_text(texts[index % 3])
    pruned.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    smallest = "augmentation_config.preprocessing.min_bbox_"
    pruned.settings |= {
        BATCH: 1,
        WIDTH: 128,
        HEIGHT: 96,
        smallest + "width": 0,
        smallest + "height": 0,
    }
    assert "skipped" not in pruned.train("-r", "run")
    assert all(np.isfinite(values).all() for values in read_weights(pruned.model("run")).values())


@pytest.mark.parametrize("arch", ["resnet", "mobilenet_v2", "squeezenet", "mobilenet_v4"])
def test_the_neck_fits_other_backbones_and_their_weights(project, arch):
    project.settings |= {**VERSION_2, ARCH: arch, EPOCHS: 1}
    if arch != "resnet":
        project.settings["model_config.num_layers"] = 0
    project.train("-r", "plain")
    project.settings |= {"extensions.feature_pyramid": "true", PRETRAINED: project.model("plain")}
    log = project.train("-r", "run")
    assert re.search(r"Loaded (\d+) of the backbone's \1 layers", log)
    assert assert_exports_alike(project, project.model("run"))[1][0].shape == (1, 3, 4, 6)


@pytest.mark.parametrize("versions", [(1, 2), (2, 1)])
def test_a_run_cannot_change_its_optimiser(pruned, versions):
    first, second = ({"extensions.recipe_version": version} for version in versions)
    pruned.train("-r", "run", settings={**first, EPOCHS: 1})
    assert "another optimiser" in pruned.train("-r", "run", settings=second, status=255)


def test_a_pyramid_alone_does_not_make_another_backbones_weights_fit(learnt, project):
    project.settings |= {**PYRAMID, ARCH: "mobilenet_v4", PRETRAINED: learnt.model("run")}
    assert "fits the backbone" in project.train("-r", "run", status=255)


def test_check_draws_mosaics(project):
    project.settings |= {**PYRAMID, EPOCHS: 10}
    project.finish(project.command("check", "--pictures", "pictures"))
    assert len(list((project.folder / "pictures").glob("*.png"))) > 1
