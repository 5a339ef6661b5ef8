"""Reported scores and stored batch-norm statistics must match those worked out from the data."""

import numpy as np
import pytest
import torch
from init_project import LINE, InitProject, labels_scored, mean_ap
from PIL import Image
from project import read_weights


def detect_labels(project):
    """Writes each label as a detection."""
    (project / "perfect").mkdir()
    for label in (project / "data/labels").iterdir():
        lines = label.read_text().splitlines()
        (project / "perfect" / label.name).write_text("".join(f"{line} 0.9\n" for line in lines))


def score(project, *flags):
    return project.evaluate("--detections", "perfect", *flags)


@pytest.mark.parametrize("recipe", ["modern", "tao"])
def test_the_labels_themselves_score_100(drawn_frames, tmp_path, recipe):
    project = InitProject(tmp_path, drawn_frames)
    project.init("--recipe", recipe)
    with project.label_of(next(iter(project.fold(0)))).open("a") as file:
        file.write(LINE.format("disc", 5, 5, 6, 7) * 2)  # Add a tiny object, and label it twice.
    detect_labels(project)
    assert mean_ap(score(project)) == 100
    assert mean_ap(score(project, "--set=extensions.scoring=AS_TAO")) < 95


def test_a_class_without_labels_is_left_out_of_the_mean(fresh):
    for image in fresh.fold(0):
        label = fresh.label_of(image)
        label.write_text(label.read_text().replace("cone", "disc"))
    detect_labels(fresh)
    output = score(fresh)
    assert mean_ap(output) == 100
    assert '"cone" has no label to score, and is left out of the mean' in output


def test_a_thin_box_that_is_missed_counts_as_missed(fresh):
    detect_labels(fresh)
    discs = labels_scored(score(fresh))["disc"]
    with fresh.label_of(next(iter(fresh.fold(0)))).open("a") as file:
        file.write(LINE.format("disc", 5, 5, 7, 60))
    assert mean_ap(score(fresh)) == pytest.approx(100 * (2 + discs / (discs + 1)) / 3, abs=1e-3)


def test_swapped_folds_are_refused(fresh):
    output = fresh.train("-r", "run", "--set=dataset_config.validation_fold=1", status=255)
    assert "would train on 4 frames and validate on 16" in output


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_short_runs_models_hold_the_statistics_of_the_data(project, ranks):
    settings = {
        "augmentation_config.preprocessing.output_image_width": 128,
        "augmentation_config.preprocessing.output_image_height": 96,
        "augmentation_config.spatial_augmentation": "{zoom_min: 1 zoom_max: 1}",
        "augmentation_config.color_augmentation": "{}",
        "training_config.checkpoint_interval": 1,
    }
    project.train("-r", "run", "-np", ranks, settings=settings)
    # The first four frames are the validation set, so leave them out.
    frames = sorted((project.folder / "data/images").iterdir())[4:]
    images = torch.tensor(np.stack([Image.open(frame) for frame in frames])) / 255

    for model in ("model.epoch-1.hdf5", "weights/model.hdf5"):
        weights = read_weights(project.folder / "run" / model)
        kernel = torch.tensor(weights["conv1/kernel:0"]).permute(3, 2, 0, 1)
        bias = torch.tensor(weights["conv1/bias:0"]) if "conv1/bias:0" in weights else None
        features = torch.conv2d(images.permute(0, 3, 1, 2), kernel, bias, stride=2, padding=3)
        variance, mean = torch.var_mean(features, (0, 2, 3))
        np.testing.assert_allclose(weights["bn_conv1/moving_mean:0"], mean, atol=1e-5)
        np.testing.assert_allclose(weights["bn_conv1/moving_variance:0"], variance, rtol=1e-3)
