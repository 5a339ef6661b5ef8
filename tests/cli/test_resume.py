"""Running `train` again: unchanged, with changed settings, or in an unusable results folder."""

import re
import shutil

import pytest
from project import BATCH, EPOCHS, read_until

EVERY_STEP = ("--checkpoint_every", 1e-6)
EARLY_STOPPING = (
    "{early_stopping_annealing_schedule {min_learning_rate: 1e-30 max_learning_rate: 1e-30"
    " soft_start_epochs: 1 annealing_epochs: 1 patience_steps: 1}}"
)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in files}


@pytest.fixture
def halfway(slim):
    """A run whose newest checkpoint is step 6: 8 of the 16 samples into the second epoch."""
    slim.train("-r", "run", *EVERY_STEP)
    checkpoints = slim.folder / "run/checkpoints"
    assert sorted(path.name for path in checkpoints.iterdir()) == [
        f"step-{step}.ckpt" for step in (6, 7, 8)
    ]
    for step in (7, 8):
        (checkpoints / f"step-{step}.ckpt").unlink()
    return slim


def test_a_finished_run_says_so_and_changes_nothing(trained):
    before = contents(trained.folder / "run")
    output = trained.train("-r", "run", "-n", "tiny")
    assert "This run is finished" in output
    # The output names the one setting that the run was trained with and this command lacks.
    assert "visualizer.enabled" in output
    assert contents(trained.folder / "run") == before


def test_more_epochs_continue_a_finished_run(slim):
    slim.train("-r", "run")
    output = slim.train("-r", "run", settings={EPOCHS: 4})
    assert "step-8.ckpt: step 8, in epoch 3 of 4" in output
    assert "training_config.num_epochs: 2 -> 4" in output
    assert "schedule of a 4-epoch run" in output
    assert [line["epoch"] for line in slim.status("run") if "epoch" in line] == [1, 2, 3, 4]


def test_fewer_epochs_do_not_pass_an_unfinished_run_off_as_finished(halfway):
    assert "of a longer run" in halfway.train("-r", "run", settings={EPOCHS: 1}, status=255)


def test_a_mistyped_rerun_does_not_leave_a_finished_run_failed(slim):
    slim.train("-r", "run")
    slim.train("-r", "run", "--set", "num_epoch=3", status=255)
    slim.train("-r", "run")
    assert slim.status("run")[-1]["status"] == "SUCCESS"


def test_models_without_checkpoints_are_not_trained_over(slim):
    slim.train("-r", "run")
    shutil.rmtree(slim.folder / "run/checkpoints")
    assert "checkpoints are gone" in slim.train("-r", "run", status=255)


def test_another_metric_forgets_the_best_score(halfway):
    settings = {"evaluation_config.average_precision_mode": "SAMPLE"}
    assert "no longer count as the best" in halfway.train("-r", "run", settings=settings)


def test_ranks_batch_and_amp_may_change_and_no_sample_is_skipped(halfway):
    output = halfway.train("-r", "run", "-np", 2, "--use_amp", settings={BATCH: 1})
    assert "step 6, in epoch 2 of 2, after 8 of its samples" in output
    for notice in ("ranks was 1, and is now 2", "--use_amp was off", "batch_size_per_gpu: 4 -> 1"):
        assert notice in output
    # The epoch's other 8 samples, two at a time, take the run from step 6 to step 10.
    assert "Saving checkpoints for step-10." in output


def test_changed_data_restarts_the_epoch(halfway):
    (halfway.folder / "data/labels/000010.txt").write_text("")
    halfway.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    output = halfway.train("-r", "run")
    assert "epoch 2 starts again" in output
    assert "Saving checkpoints for step-10." in output


def test_a_damaged_checkpoint_is_passed_over(slim):
    slim.train("-r", "run", *EVERY_STEP)
    want = slim.model("run").read_bytes()
    newest = slim.folder / "run/checkpoints/step-8.ckpt"
    newest.write_bytes(newest.read_bytes()[:-1])
    output = slim.train("-r", "run")
    assert re.search(r"step-8.ckpt is cut short.*Resuming from \S+step-7.ckpt", output, re.DOTALL)
    assert slim.model("run").read_bytes() == want


def test_without_a_sound_checkpoint_the_weights_are_left_alone(halfway):
    (halfway.folder / "run/checkpoints/step-6.ckpt").write_text("")
    before = contents(halfway.folder / "run/weights")
    assert "is intact" in halfway.train("-r", "run", status=255)
    assert contents(halfway.folder / "run/weights") == before


def test_another_network_or_class_list_is_refused(halfway):
    from_scratch = {"model_config.load_graph": "false", "model_config.pretrained_model_file": ""}
    output = halfway.train("-r", "run", settings=from_scratch, status=255)
    assert "conv1 with 24 channels where demo_train.txt has conv1 with 64 channels" in output

    spec = halfway.folder / "demo_train.txt"
    spec.write_text(spec.read_text().replace("cone", "pylon"))
    assert '["disc", "crate", "pylon"]' in halfway.train("-r", "run", status=255)


def test_a_failed_save_ends_the_run_and_spares_the_earlier_checkpoint(halfway):
    limit = (halfway.folder / "run/checkpoints/step-6.ckpt").stat().st_size // 2
    command = halfway.command("train", "-r", "run", *EVERY_STEP, settings={EPOCHS: 50})
    output = halfway.finish(["prlimit", f"--fsize={limit}", *command], status=255)
    assert "step-7.ckpt: cannot write: File too large" in output
    assert "step 6, in epoch 2" in halfway.train("-r", "run")


def test_a_second_run_in_the_folder_is_refused_while_the_first_lives(slim):
    with slim.start("-r", "run", "--threads", 1, settings={EPOCHS: 100_000}) as first:
        read_until(first, "Train Samples")
        refusal = slim.train("-r", "run", status=255)
        statuses = (slim.folder / "run/status.json").read_text()
        first.kill()
    assert "another run is training in run" in refusal
    assert "FAILURE" not in statuses
    with slim.start("-r", "run", "--threads", 1, settings={EPOCHS: 100_000}) as after_the_crash:
        read_until(after_the_crash, "Train Samples")
        after_the_crash.kill()


def test_taos_folder_gets_directions(project):
    (project.folder / "run").mkdir()
    for epoch in (9, 10):
        (project.folder / f"run/model.epoch-{epoch}.ckzip").touch()
    output = project.train("-r", "run", status=255)
    assert "pretrained_model_file=run/model.epoch-10.hdf5" in output


def test_the_best_model_is_that_of_the_best_validation(slim):
    settings = {
        EPOCHS: 6,
        "training_config.checkpoint_interval": 1,
        "evaluation_config.first_validation_epoch": 1,
        "evaluation_config.validation_period_during_training": 1,
        "evaluation_config.average_precision_mode": "SAMPLE",
    }
    output = slim.train("-r", "run", settings=settings)
    scores = [float(score) for score in re.findall(r"average_precision \(in %\): (\S+)", output)]
    best = slim.folder / f"run/model.epoch-{scores.index(max(scores)) + 1}.hdf5"
    assert (slim.folder / "run/weights/model_best.hdf5").read_bytes() == best.read_bytes()


def test_early_stopping_anneals_then_stops_and_reports_map(slim):
    # With a learning rate of 1e-30 nothing is learnt, so the validation cost never falls.
    settings = {
        EPOCHS: 20,
        "training_config.learning_rate": EARLY_STOPPING,
        "model_config.freeze_bn": "true",
        "evaluation_config.first_validation_epoch": 1,
        "evaluation_config.validation_period_during_training": 1,
    }
    output = slim.train("-r", "run", settings=settings)
    assert "since epoch 1: annealing begins" in output
    assert output.count("Mean average_precision") == 4
    assert slim.model("run").exists()
    assert "It stopped early" in slim.train("-r", "run", settings=settings)
