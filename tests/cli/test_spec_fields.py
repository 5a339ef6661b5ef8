"""The effects of spec fields for data sources, loss masks, resizing, precision and head inputs."""

import re
import subprocess
import sys

import numpy as np
import pytest
from exports import TAO_MODEL, assert_close, export, read_sample, run_onnx
from project import EPOCHS, ROOT, read_weights

INPUT = "augmentation_config.preprocessing"
SOURCES = "dataset_config.data_sources"
MASK = "loss_mask_label_filter.objective_label_filter_configs[0]"
IGNORE_REGIONS = {MASK: "{label_filter {source_class_label_filter {source_class_names: DontCare}}}"}


def validation_cost(project, settings=None):
    project.log = project.evaluate("-m", TAO_MODEL, "-r", "scores", settings=settings)
    return project.status("scores")[-1]["kpi"]["validation cost"]


def first_loss(project, results, settings):
    project.log = project.train(
        "-r", results, settings={"training_config.regularizer": "{}", EPOCHS: 1, **settings}
    )
    return float(re.search(r"loss = (\S+), step = 1 ", project.log)[1])


def test_source_weight_multiplies_the_cost(slim):
    weighted = {f"{SOURCES}[0].source_weight": 4}
    assert validation_cost(slim, weighted) == pytest.approx(4 * validation_cost(slim), rel=1e-5)
    assert first_loss(slim, "four", weighted) == pytest.approx(4 * first_loss(slim, "one", {}))


def test_ignore_regions_mask_training_and_validation(slim):
    plain = validation_cost(slim)
    assert first_loss(slim, "none", IGNORE_REGIONS) > 0
    assert 'selects nothing: the training set has no box named "dontcare"' in slim.log

    for labels in (slim.folder / "data/labels").iterdir():
        labels.write_text(labels.read_text() + "DontCare 0 0 0 0 0 128 96 0 0 0 0 0 0 0\n")
    slim.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    quarter = {**IGNORE_REGIONS, "loss_mask_label_filter.mask_multiplier": 0.25}
    assert validation_cost(slim, quarter) == pytest.approx(plain / 4, rel=1e-5)
    assert "counts as background" not in slim.log
    assert first_loss(slim, "all", IGNORE_REGIONS) == 0
    first, last = (read_weights(slim.folder / f"all/model.epoch-{e}.hdf5") for e in (0, 1))
    np.testing.assert_array_equal(first["conv1/kernel:0"], last["conv1/kernel:0"])


def test_uniform_sampling_draws_sources_equally_whatever_their_size(slim):
    """Only the small source adds to the loss, so an epoch's loss shows how often it was drawn."""
    slim.settings |= {
        f"{SOURCES}[0].source_weight": 1e-9,
        f"{SOURCES}[1]": '{tfrecords_path: "one/*" image_directory_path: "data"}',
        "model_config.freeze_bn": "true",
        "augmentation_config.spatial_augmentation": "{zoom_min: 1 zoom_max: 1}",
        "augmentation_config.color_augmentation": "{}",
        "training_config.batch_size_per_gpu": 1,
        "training_config.learning_rate.soft_start_annealing_schedule": (
            "{min_learning_rate: 1e-12 max_learning_rate: 1e-12}"
        ),
    }
    one_frame = "--set=sample_modifier_config.max_training_samples=1"
    slim.run("dataset_convert", "-d", "demo_convert.txt", "-o", "one/frame", "-f", "0", one_frame)
    losses = []
    for mode in ("PROPORTIONAL", "UNIFORM"):
        first_loss(slim, mode, {"dataset_config.sampling_mode": mode})
        losses.append(slim.status(mode)[-1]["graphical"]["loss"])
    assert "Data source 1 has 1 training samples" in slim.log
    # In 17 samples, UNIFORM draws the one-frame source 8 times, and PROPORTIONAL once.
    assert losses[1] == pytest.approx(8 * losses[0], rel=1e-3)


def test_side_lengths_resize_without_stretching(slim):
    slim.settings |= {f"{INPUT}.output_image_width": 64, f"{INPUT}.output_image_height": 48}
    stretched = validation_cost(slim)  # 128x96 to 64x48 keeps the aspect ratio
    slim.settings[f"{INPUT}.enable_auto_resize"] = "false"
    for shorter, longer in ((48, 999), (999, 64)):
        sides = {f"{INPUT}.output_image_min": shorter, f"{INPUT}.output_image_max": longer}
        assert validation_cost(slim, sides) == stretched
    assert validation_cost(slim) != stretched


def test_float16_is_use_amp(slim):
    slim.settings[EPOCHS] = 1
    slim.train("-r", "flag", "--use_amp")
    precision = {"model_config.training_precision.backend_floatx": "FLOAT16"}
    assert "turns on --use_amp" in slim.train("-r", "spec", settings=precision)
    np.testing.assert_equal(*(read_weights(slim.model(run)) for run in ("flag", "spec")))


def test_heads_on_earlier_layers_train_resume_and_deploy(project):
    project.settings |= {
        "model_config.objective_set.cov.input": "block_2a_relu",
        "model_config.objective_set.bbox.input": "2a_bn_2",
    }
    project.train("-r", "run", settings={EPOCHS: 1})
    assert "Resuming from" in project.train("-r", "run")
    assert not any(name.startswith("block_3") for name in read_weights(project.model("run")))

    path = export(project, project.model("run"), "--gen_ds_config")
    _, images, outputs = read_sample(path)
    assert outputs[0].shape == (1, 3, 4, 6)
    assert_close(run_onnx(path, images), outputs, 1e-4)


def test_the_page_of_fields_is_up_to_date():
    subprocess.run([sys.executable, ROOT / "scripts/document_specs.py", "--check"], check=True)


def test_a_published_spec_trains(shared):
    """Trains one spec. Without a name, the script trains them all, which takes minutes."""
    script = ROOT / "scripts/train_corpus.py"
    command = [sys.executable, script, shared / "corpus/specs/train", "defect_retrain"]
    output = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    assert "1 of 1 specs trained" in output
