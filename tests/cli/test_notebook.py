"""Each detectnet_v2 command of NVIDIA's notebook, with its own flags, on the tiny project."""

import json
import shlex
import shutil

import h5py
import numpy as np
import onnx
import pytest
from exports import BOXES, COVERAGE, INPUT, run_onnx
from project import Project, read_weights
from pruning import copy_with_dead_channels

INFERENCE_SPEC = """
inferencer_config {
  target_classes: ["disc", "crate", "cone"]
  image_width: 48 image_height: 32 image_channels: 3 batch_size: 16
  tlt_config { model: "retrain/weights/resnet18_detector_pruned.hdf5" }
}
bbox_handler_config {
  kitti_dump: true
  classwise_bbox_handler_config {
    key: "default"
    value { clustering_config { coverage_threshold: 0.005 dbscan_eps: 0.3 } }
  }
}
"""
# Blocks to append to the spec. A repeated block is merged into the earlier one.
TINY = """
augmentation_config {
  preprocessing { output_image_width: 48 output_image_height: 32 enable_auto_resize: true }
}
training_config { num_epochs: 1 }
"""
QAT = "training_config { enable_qat: true }"


def starting_from(model):
    return f'model_config {{ load_graph: true pretrained_model_file: "{model}" }}\n'


def run(project, line):
    """Runs one of the notebook's commands, on the CPU."""
    output = project.run(*shlex.split(line), "--device", "cpu")
    assert output.endswith("Execution status: PASS\n")
    return output


def kernel_shapes(path):
    return {name: values.shape for name, values in read_weights(path).items() if "kernel" in name}


def check_export(path):
    onnx.checker.check_model(path, full_check=True)
    assert [output.name for output in onnx.load(path).graph.output] == [COVERAGE, BOXES]
    coverage, boxes = run_onnx(path, np.full((1, 3, 32, 48), 0.5, np.float32))
    assert (coverage.shape, boxes.shape) == ((1, 3, 2, 3), (1, 12, 2, 3))
    assert np.isfinite(coverage).all() and np.isfinite(boxes).all()
    assert path.name in path.with_name(f"{path.stem}_nvinfer.txt").read_text()
    assert path.with_name("labels.txt").read_text().split() == ["disc", "crate", "cone"]


@pytest.fixture(scope="module")
def notebook(template, tmp_path_factory):
    """The project after the notebook has converted, trained, evaluated and pruned."""
    project = Project(tmp_path_factory.mktemp("notebook"))
    folder = project.folder
    shutil.copytree(template.folder / "data", folder / "data")
    shutil.copytree(folder / "data/images", folder / "test_samples")
    shutil.copy(template.folder / "demo_convert.txt", folder / "tfrecords.txt")
    # NVIDIA's notebook prunes channels that 120 epochs of L1 regularisation have zeroed. This short
    # run starts with such channels instead.
    copy_with_dead_channels(folder / "start.hdf5", ["block_1a_conv_1"])
    spec = (template.folder / "demo_train.txt").read_text() + TINY
    spec = spec.replace("records/demo-*", "tfrecords/kitti_trainval/*")
    (folder / "train.txt").write_text(spec + starting_from("start.hdf5"))
    (folder / "retrain.txt").write_text(spec + starting_from("pruned/pruned.hdf5"))
    (folder / "qat.txt").write_text(spec + starting_from("pruned/pruned.hdf5") + QAT)
    (folder / "inference_tlt.txt").write_text(INFERENCE_SPEC)

    model = "unpruned/weights/resnet18_detector.hdf5"
    run(
        project,
        "dataset_convert -d tfrecords.txt -o tfrecords/kitti_trainval/kitti_trainval -r exp",
    )
    run(project, "train -e train.txt -r unpruned -n resnet18_detector --gpus 1")
    assert "Mean average_precision" in run(project, f"evaluate -e train.txt -m {model}")
    run(project, f"prune -m {model} -o pruned/pruned.hdf5 -eq union -pth 0.0000052")
    return project


def test_retrains_the_pruned_model_and_exports_it(notebook):
    folder, model = notebook.folder, "retrain/weights/resnet18_detector_pruned.hdf5"
    run(notebook, "train -e retrain.txt -r retrain -n resnet18_detector_pruned --gpus 1")
    assert "Mean average_precision" in run(notebook, f"evaluate -e retrain.txt -m {model}")
    run(notebook, "inference -e inference_tlt.txt -r infer -i test_samples")
    run(
        notebook,
        f"export -m {model} -e retrain.txt -o final/det.onnx --onnx_route tf2onnx --gen_ds_config",
    )

    assert kernel_shapes(folder / model) == kernel_shapes(folder / "pruned/pruned.hdf5")
    # Pruning leaves 40 of this convolution's 56 filters.
    assert kernel_shapes(folder / model)["block_1a_conv_1/kernel:0"][-1] == 40
    for results in ("exp", "unpruned", "retrain", "infer"):
        assert notebook.status(results)[-1]["status"] == "SUCCESS"
    for outputs in ("labels", "images_annotated"):
        assert len(list((folder / "infer" / outputs).iterdir())) == 20
    check_export(folder / "final/det.onnx")


def test_retrains_it_with_qat_and_exports_the_ranges(notebook):
    folder, model = notebook.folder, "qat/weights/resnet18_detector_pruned_qat.hdf5"
    run(notebook, "train -e qat.txt -r qat -n resnet18_detector_pruned_qat --gpus 1")
    assert "Mean average_precision" in run(notebook, f"evaluate -e qat.txt -m {model} -f tlt")
    run(
        notebook,
        f"export -m {model} -o final/qat.onnx -e qat.txt --cal_json_file final/qat.json"
        " --gen_ds_config --onnx_route tf2onnx --verbose",
    )

    assert kernel_shapes(folder / model) == kernel_shapes(folder / "pruned/pruned.hdf5")
    with h5py.File(folder / model) as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
    assert {"QuantizedConv2D", "QDQ"} <= {layer["class_name"] for layer in layers}
    ranges = json.loads((folder / "final/qat.json").read_text())["tensor_scales"]
    # The input's quantisation range starts at 6, and training must fit it to pixels in [0, 1].
    assert 0 < ranges[INPUT] < 1.01
    assert len(ranges) > 20 and all(0 < value < np.inf for value in ranges.values())
    check_export(folder / "final/qat.onnx")
