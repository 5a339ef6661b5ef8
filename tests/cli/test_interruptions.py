"""Commands that are interrupted, or that lose a file or other resource that they need."""

import functools
import os
import pty
import re
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from init_project import files_under
from project import BIN, EPOCHS, ranks_of, read_until

ENDLESS = {EPOCHS: 100_000}
CONVERT = [BIN / "detectnet_v2", "dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo"]
SHARDS = "--set=kitti_config.num_shards=4"


def eventually(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def last_status(project):
    return project.status("run")[-1]["status"]


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_missing_shard_is_an_error(slim, has_manifest):
    slim.finish([*CONVERT, SHARDS])
    for hidden in [] if has_manifest else (slim.folder / "records").glob(".*"):
        hidden.unlink()
    (slim.folder / "records/demo-fold-001-of-002-shard-00002-of-00004").unlink()
    assert "shard-00002-of-00004 is missing" in slim.train("-r", "run", status=255)


def test_a_conversion_that_cannot_finish_leaves_the_old_records(project):
    def limit():
        # This file size limit lets fold 0's shard be written, but not the larger one of fold 1.
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    before = {path: path.read_bytes() for path in (project.folder / "records").glob("[!.]*")}
    command = [*CONVERT, "--set=kitti_config.val_split=10", "--set=kitti_config.num_shards=1"]
    with project.spawn(command, preexec_fn=limit) as process:
        assert re.search("fold-001.*File too large", process.communicate()[0])
    after = files_under(project.folder / "records")
    assert {path: after[path] for path in before} == before
    assert not [path for path in after if path.suffix == ".partial"]


def test_a_conversion_killed_between_two_renames_is_an_error(slim):
    shard = sorted((slim.folder / "records").glob("demo-fold-001*"))[0]
    ledger = slim.folder / "records/.detectnet_v2-files"
    old_shard, old_ledger = shard.read_bytes(), ledger.read_text()
    slim.finish([*CONVERT, "--set=kitti_config.val_split=50"])
    shard.write_bytes(old_shard)
    ledger.write_text(old_ledger + ledger.read_text().replace("wrote ", "writing "))

    assert "from an earlier conversion" in slim.train("-r", "run", status=255)
    slim.finish(CONVERT)
    slim.train("-r", "run")


def test_a_log_that_nobody_reads_stops_nothing(project):
    shutil.rmtree(project.folder / "records")
    with project.spawn(CONVERT) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert list((project.folder / "records").glob("demo-fold-001*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_closed_terminal_saves_the_run(slim, ranks):
    ours, theirs = pty.openpty()
    flags = ("-r", "run", "-np", ranks, f"--set=training_config.checkpoint_interval={10**6}")
    settings = ENDLESS | {"evaluation_config.first_validation_epoch": 10**5}
    # If the tests themselves run under nohup, the program would inherit that and never stop.
    heed = functools.partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with slim.start(*flags, settings=settings, stdout=theirs, preexec_fn=heed) as process:
        os.close(theirs)
        shown = b""
        while b" 2/100000 " not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 128 + signal.SIGHUP
    assert list((slim.folder / "run/checkpoints").glob("*.ckpt"))
    assert last_status(slim) == "FAILURE"


def test_nohup_is_respected(slim):
    with slim.spawn(
        ["nohup", *slim.command("train", "-r", "run", settings={EPOCHS: 8})]
    ) as process:
        read_until(process, "Train Samples")
        process.send_signal(signal.SIGHUP)
        assert "Execution status: PASS" in process.communicate()[0]


@pytest.mark.parametrize(("ranks", "image"), [(1, "000010"), (2, "000010"), (2, "000003")])
def test_an_image_that_goes_missing_costs_no_training(slim, ranks, image):
    flags = ("-np", ranks, "--cache_gb", 0, "--threads", 1)
    settings = {
        EPOCHS: 16,
        "evaluation_config.first_validation_epoch": 1,
        "evaluation_config.validation_period_during_training": 1,
    }
    image = slim.folder / f"data/images/{image}.png"
    with slim.start("-r", "run", *flags, settings=settings) as process:
        read_until(process, "Epoch 1/")
        image.rename(slim.folder / "away")
        output = process.communicate()[0]
    assert process.returncode == 255
    assert output.count(f"{image.name}: cannot read") == 1
    assert last_status(slim) == "FAILURE"
    (step,) = re.findall(r"Stopped after step (\d+)", output)

    (slim.folder / "away").rename(image)
    assert f"step-{step}.ckpt" in slim.train("-r", "run", *flags, settings=settings)
    slim.train("-r", "unbroken", *flags, settings=settings)
    assert slim.model("run").read_bytes() == slim.model("unbroken").read_bytes()


@pytest.mark.parametrize("victim", ["lone process", "launcher", "first rank"])
def test_a_kill_leaves_no_running_status_and_no_shared_memory(slim, victim):
    ranks = 1 if victim == "lone process" else 2
    with slim.start("-r", "run", "-np", ranks, settings=ENDLESS) as process:
        read_until(process, "Epoch 1/")
        pid = ranks_of(process)[0] if ranks > 1 else process.pid
        shared = set(re.findall(r"/\S*sm_segment\S*", Path(f"/proc/{pid}/maps").read_text()))
        os.kill(pid if victim == "first rank" else process.pid, signal.SIGKILL)
        process.communicate()
    assert len(shared) == (2 if ranks > 1 else 0)
    eventually(lambda: last_status(slim) == "FAILURE")
    eventually(lambda: not any(Path(path).exists() for path in shared))


def test_a_run_whose_folder_is_removed_writes_nothing_more(slim):
    flags = ("-r", "run", "--checkpoint_every", 1e-6)
    with slim.start(*flags, settings=ENDLESS) as first:
        read_until(first, "Epoch 1/")
        first.send_signal(signal.SIGSTOP)
        eventually(lambda: Path(f"/proc/{first.pid}/stat").read_text().split()[2] == "T")
        shutil.rmtree(slim.folder / "run")
        slim.train("-r", "run")
        seconds = files_under(slim.folder / "run")
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert first.returncode == 255
    assert files_under(slim.folder / "run") == seconds


def test_a_checkpoint_that_cannot_be_read_is_not_taken_for_damaged(slim):
    slim.train("-r", "run")
    (slim.folder / "run/checkpoints/step-99.ckpt").symlink_to("on-a-disk-that-is-away")
    assert "step-99.ckpt: cannot read" in slim.train("-r", "run", status=255)
    assert not list((slim.folder / "run/checkpoints").glob("*.damaged"))


def test_a_task_of_a_slurm_step_trains_by_itself(slim):
    slim.environment["SLURM_STEP_NUM_TASKS"] = "4"
    assert "as one of" not in slim.train("-r", "run")


def test_without_r_the_log_says_how_to_resume(slim):
    slim.environment["HOME"] = str(slim.folder)
    output = slim.train()
    (folder,) = (slim.folder / "experiments").iterdir()
    assert f"To resume this one, add -r {folder}" in output
