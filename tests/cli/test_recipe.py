"""Tests of the modern recipe, `extensions { recipe: MODERN }`, from training to deployment."""

import re
import shutil
import sys

import numpy as np
import onnx
import pytest
from exports import export
from project import ACCUMULATE, BATCH, EPOCHS, RECIPE, ROOT, SLIM, VISUALIZER, Project, read_weights

MODERN = {RECIPE: "MODERN"}


def score_in(output):
    return float(re.findall(r"Mean average_precision \(in %\): (\S+)", output)[-1])


@pytest.fixture(scope="module")
def learnt(template, tmp_path_factory):
    """A project whose pruned network has overfitted its frames, and is validated on them too."""
    project = Project(tmp_path_factory.mktemp("modern"))
    shutil.copytree(template.folder, project.folder, dirs_exist_ok=True)
    every_frame = '{tfrecords_path: "records/demo-*" image_directory_path: "data"}'
    project.settings = {
        **SLIM,
        **MODERN,
        EPOCHS: 30,
        VISUALIZER: "false",
        # Freeze the batch norms, whose moving statistics would lag behind in so short a run.
        "model_config.freeze_bn": "true",
        "dataset_config.validation_data_source": every_frame,
        "evaluation_config.first_validation_epoch": 30,
    }
    project.log = project.train("-r", "run")
    return project


def test_it_learns_and_says_what_it_replaced(learnt):
    assert re.search("MODERN recipe .* replaces .*bbox_rasterizer_config", learnt.log)
    assert score_in(learnt.log) > 30


def test_version_1_keeps_the_costs_of_its_first_ten_steps(project):
    """Recipe version 1 must keep these costs. A low learning rate makes all CPUs agree on them."""
    settings = {**MODERN, BATCH: 16, EPOCHS: 10, "extensions.peak_learning_rate": 1e-4}
    log = project.train("-r", "run", settings=settings)
    costs = [float(cost) for cost in re.findall(r"Epoch \d+/10: loss: (\S+)", log)]
    recorded = [
        0.23294,
        0.2332,
        0.23197,
        0.23124,
        0.2281,
        0.22588,
        0.22396,
        0.22421,
        0.22376,
        0.22501,
    ]
    assert costs == pytest.approx(recorded, rel=2e-3)


def test_deepstreams_rules_and_the_written_config_score_as_evaluate_does(learnt):
    script = ROOT / "scripts/bench/deepstream_rules.py"
    arguments = ("-e", "run/experiment_spec.txt", "-m", learnt.model("run"))
    output = learnt.finish(
        [sys.executable, script, *arguments, "--images=data/images", "--threshold=0.01"]
    )
    ours, theirs = map(float, re.findall(r": ([\d.]+)$", output, re.M))
    assert ours == pytest.approx(score_in(learnt.log), abs=0.01)
    assert abs(ours - theirs) <= 2


def test_what_does_nothing_after_nms_is_named(learnt):
    field = "bbox_handler_config.classwise_bbox_handler_config[disc].clustering_config"
    inference = ("inference", "-m", learnt.model("run"), "-i", "data/images", "-r", "all")
    output = learnt.run(*inference, f"--set={field}.dbscan_confidence_threshold=5", status=255)
    assert "NMS takes nms_confidence_threshold" in output
    learnt.run(*inference)
    assert "give all/labels" in learnt.evaluate("--detections", "all", status=255)


def test_a_spec_without_the_line_takes_it_from_the_model(learnt):
    model = learnt.model("run")
    for task in (("evaluate",), ("export", "-o", "plain.onnx")):
        output = learnt.run(*task, "-e", "demo_train.txt", "-m", model)
        assert "trained by the MODERN recipe, so its clustering and scoring apply" in output
    inference = ("inference", "-m", model, "-i", "data/images/000000.png", "-r", "boxes")
    assert "MODERN" not in learnt.run(*inference)
    field = "bbox_handler_config.classwise_bbox_handler_config[disc].clustering_config"
    assert "lose small objects" in learnt.run(*inference, f"--set={field}={{dbscan_eps: 0.3}}")


def test_fresh_heads_expect_background_and_export_as_taos_do(trained, project):
    project.train("-r", "run", settings={**MODERN, EPOCHS: 1, VISUALIZER: "true"})
    start = read_weights(project.folder / "run/model.epoch-0.hdf5")
    assert set(start["output_cov/bias:0"]) == {-4}
    assert set(start["output_bbox/bias:0"]) == {1}
    assert np.std(start["output_bbox/kernel:0"]) == pytest.approx(0.01, rel=0.05)

    def structure(model, name):
        graph = onnx.load(export(project, model, name=name)).graph
        return graph.node, graph.input, graph.output, [weight.dims for weight in graph.initializer]

    assert structure(project.model("run"), "modern") == structure(trained.model, "tao")


def test_a_pruned_model_resumes_exactly_under_qat_on_two_ranks(learnt, project):
    project.run("prune", "-m", learnt.model("run"), "-o", "pruned.hdf5", "--target_flops", 0.7)
    project.settings |= {
        **SLIM,
        **MODERN,
        BATCH: 1,
        ACCUMULATE: 2,
        "model_config.pretrained_model_file": "pruned.hdf5",
        "training_config.enable_qat": "true",
    }
    flags = ("-r", "run", "-np", 2, "--checkpoint_every", 1e-6)
    project.train(*flags)
    unbroken = project.model("run").read_bytes()
    for lost in ("checkpoints/step-7.ckpt", "checkpoints/step-8.ckpt", "weights/model.hdf5"):
        (project.folder / "run" / lost).unlink()
    assert "step 6, in epoch 2" in project.train(*flags)
    assert project.model("run").read_bytes() == unbroken


def test_a_rate_too_high_is_named_by_its_own_field(slim):
    settings = {**MODERN, EPOCHS: 20, "extensions.peak_learning_rate": 1e30}
    assert "lower peak_learning_rate" in slim.train("-r", "run", settings=settings, status=255)
