import os
import pty
import re

import numpy as np
import pytest
from project import read_weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

SCHEDULE = "training_config.learning_rate.soft_start_annealing_schedule"


def weight(path, layer, name):
    return read_weights(path)[f"{layer}/{name}:0"]


def test_writes_taos_files(trained):
    run = trained.folder / "run"
    for name in ("experiment_spec.txt", "model.epoch-0.hdf5", "model.epoch-2.hdf5"):
        assert (run / name).is_file()
    assert trained.model.read_bytes() == (run / "model.epoch-2.hdf5").read_bytes()
    trained.run("check", "-e", run / "experiment_spec.txt", "--spec_only")


def test_the_key_is_never_logged_or_stored(trained):
    assert "my-secret-key" not in trained.log
    for path in (trained.folder / "run").rglob("*"):
        assert path.is_dir() or b"my-secret-key" not in path.read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        r"Found 16 samples in training set",
        r"Found 4 samples in validation set",
        r"Total params: 4,926,543",
        r"epoch = [\d.]+, learning_rate = \S+, loss = \S+, step = 1 \([\d.]+ sec\)",
        r"Train Samples / sec: \d+\.\d{3}",
        r"Epoch 2/2: loss: \d\.\d{5} learning rate: \S+ Time taken: 0:00:\S+ ETA: 0:00:00\S*",
        r"Saving checkpoints for step-8\.",
        r"Epoch 2/2\n={25}",
        r"Mean average_precision \(in %\): \d+\.\d{4}",
        r"Execution status: PASS",
    ],
)
def test_logs_taos_lines(trained, line):
    assert re.search(line + "$", trained.log, re.MULTILINE)


def test_status_follows_the_run(trained):
    lines = trained.status("run")
    assert (lines[0]["status"], lines[-1]["status"]) == ("STARTED", "SUCCESS")
    assert [line["epoch"] for line in lines if "epoch" in line] == [1, 2]
    assert set(lines[-1]["categorical"]["average_precision"]) == {"disc", "crate", "cone"}


def test_tensorboard_reads_the_run(trained):
    events = EventAccumulator(str(trained.folder / "run" / "events")).Reload()
    assert [point.step for point in events.Scalars("total_cost")] == list(range(1, 9))
    assert events.Scalars("learning_rate")[0].value == pytest.approx(2e-5)
    assert "histogram/weight/conv1" in events.Tags()["histograms"]
    assert any(tag.startswith("image/images") for tag in events.Tags()["images"])


def test_the_visualizer_does_not_change_the_weights(trained, project):
    project.train("-r", "run")
    ours = project.folder / "run/weights/model.hdf5"
    for layer in ("conv1", "output_cov"):
        assert np.array_equal(weight(ours, layer, "kernel"), weight(trained.model, layer, "kernel"))


def test_amp_recovers_from_a_scale_that_overflows(project):
    output = project.train(
        *("-r", "run", "--use_amp"),
        settings={
            "training_config.cost_scaling.enabled": "true",
            "training_config.cost_scaling.initial_exponent": 200,
            "training_config.cost_scaling.decrement": 60,
        },
    )
    assert "Step 1 overflowed and was skipped; the loss scale is now 2^140" in output
    assert "Step 3 overflowed" not in output
    first, second = (line["graphical"]["loss"] for line in project.status("run") if "epoch" in line)
    assert second < first


@pytest.mark.parametrize(
    ("least", "most", "symptom"),
    [(2e-5, 50, "has exploded"), (5000, 5000, "not been finite for 10 steps")],
)
def test_divergence_stops_the_run_and_names_the_learning_rate(project, least, most, symptom):
    settings = {
        f"{SCHEDULE}.min_learning_rate": least,
        f"{SCHEDULE}.max_learning_rate": most,
        "model_config.use_batch_norm": "false",
        "training_config.num_epochs": 20,
        "training_config.checkpoint_interval": 1,
    }
    output = project.train("-r", "run", settings=settings, status=255)
    assert symptom in output
    assert "lower max_learning_rate" in output
    assert not (project.folder / "run/weights/model.hdf5").exists()
    assert list((project.folder / "run/checkpoints").glob("*.ckpt"))
    for model in (project.folder / "run").glob("*.hdf5"):
        assert all(np.isfinite(values).all() for values in read_weights(model).values())


def test_a_damaged_image_is_named(project):
    image = project.folder / "data/images/000010.png"
    image.write_bytes(image.read_bytes()[:100])
    assert "000010.png" in project.train("-r", "run", status=255)


def test_one_channel_pooling_and_auto_weighting(project):
    project.train(
        *("-r", "run"),
        settings={
            "augmentation_config.preprocessing.output_image_channel": 1,
            "model_config.use_pooling": "true",
            "cost_function_config.enable_autoweighting": "true",
            "training_config.visualizer.enabled": "true",
        },
    )
    assert weight(project.folder / "run/weights/model.hdf5", "conv1", "kernel").shape[2] == 1
    events = EventAccumulator(str(project.folder / "run" / "events")).Reload()
    weights = [point.value for point in events.Scalars("cost_autoweight_disc_cov")]
    assert weights[0] == pytest.approx(1 / 11)
    assert 0 < weights[-1] != weights[0]


def test_pretrained_blocks_stay_frozen(trained, project):
    project.train(
        *("-r", "run"),
        settings={
            "model_config.pretrained_model_file": trained.model,
            "model_config.freeze_blocks": "[0, 1]",
        },
    )
    ours = project.folder / "run/weights/model.hdf5"
    for layer, frozen in (("conv1", True), ("block_1a_conv_2", True), ("block_2a_conv_1", False)):
        same = np.array_equal(weight(ours, layer, "kernel"), weight(trained.model, layer, "kernel"))
        assert same == frozen


def test_taos_pruned_model_trains_on_taos_records(project, data):
    vectors = data / "vectors"
    output = project.train(
        *("-r", "run", "--use_amp"),
        settings={
            "dataset_config.data_sources[0].tfrecords_path": vectors / "convert/random/kitti-*",
            "dataset_config.data_sources[0].image_directory_path": vectors / "convert/kitti",
            "dataset_config.target_class_mapping[car]": "crate",
            "model_config.pretrained_model_file": vectors / "keras/resnet18_pruned.hdf5",
            "model_config.load_graph": "true",
            "training_config.num_epochs": 6,
        },
    )
    assert "Found 8 samples in training set" in output
    assert "Total params: 342,855" in output
    losses = [line["graphical"]["loss"] for line in project.status("run") if "epoch" in line]
    assert losses[-1] < losses[0]


def test_only_a_terminal_gets_the_progress_bar(trained, project):
    assert "\r" not in trained.log
    project.environment["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    shown = b""
    with project.start("-r", "run", stdout=terminal):
        while b"Execution status" not in shown:
            shown += os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\r\x1b\[K[^\n]*loss[^\n]*/s", shown)
