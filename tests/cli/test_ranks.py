"""Training on several ranks, as real MPI processes on the CPU backend."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from project import (
    ACCUMULATE,
    AUTO_WEIGHTING,
    BATCH,
    BUILD,
    EPOCHS,
    ROOT,
    VISUALIZER,
    fraction_apart,
    ranks_of,
    read_until,
    read_weights,
)

STALL_TIMEOUT = 3  # seconds; it matches kStallTimeout in faulty_train.cpp
ENDLESS = {EPOCHS: 100_000}
MPIRUN = [ROOT / ".env/bin/mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "btl_tcp_if_include", "lo"]  # a machine's other interfaces may be unusable


def assert_ranks_agree(output, ranks):
    """Checks that all ranks logged the same collectives and final weights under --verbose."""
    for pattern in (r"made (\d+ collectives, with the digest \w+)", r"ends with the weights: (.*)"):
        reports = dict(re.findall(r"Rank (\d+) " + pattern, output))
        assert sorted(reports) == [str(rank) for rank in range(ranks)]
        assert len(set(reports.values())) == 1


def assert_same_weights(first, second):
    ours, theirs = read_weights(first), read_weights(second)
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


def assert_gone(pids):
    deadline = time.monotonic() + 60
    states = [Path(f"/proc/{pid}/cmdline") for pid in pids]
    while any(state.exists() and state.read_bytes() for state in states):
        assert time.monotonic() < deadline, "a rank was left behind"
        time.sleep(0.05)


def the_error(output):
    (error,) = re.findall(r"\[ERROR\] \S+ \d+: (.*)", output)
    assert output.count("Execution status") == 1
    return error


def with_fault(project, fault, ranks=2, status=0):
    program = BUILD / "tests" / "faulty_train"
    command = [program, fault, ranks, "demo_train.txt", "run", *project.overrides()]
    return project.finish(command, status)


@pytest.mark.parametrize(
    ("ranks", "amp", "auto_weighting"),
    list(itertools.product([2, 3], [[], ["--use_amp"]], ["false", "true"])),
)
def test_every_combination_finishes_in_step(slim, ranks, amp, auto_weighting):
    for visualizer in ("false", "true"):
        settings = {AUTO_WEIGHTING: auto_weighting, VISUALIZER: visualizer}
        output = slim.train("-r", visualizer, "-v", "--gpus", ranks, *amp, settings=settings)
        assert_ranks_agree(output, ranks)
        assert output.count("Epoch 2/2: loss") == 1
        assert output.endswith("Execution status: PASS\n")
    assert_same_weights(slim.model("false"), slim.model("true"))


def test_two_ranks_equal_one_with_twice_the_batch(slim):
    slim.settings["model_config.freeze_bn"] = "true"
    slim.train("-r", "two", "-np", 2, settings={BATCH: 2})
    slim.train("-r", "one", settings={BATCH: 4})
    start = slim.folder / "one/model.epoch-0.hdf5"
    assert fraction_apart(start, slim.model("one"), slim.model("two")) < 1e-3


@pytest.mark.parametrize(("ranks", "batch"), [(1, 2), (2, 1)])
def test_two_accumulated_batches_equal_one_twice_as_large(slim, ranks, batch):
    slim.settings["model_config.freeze_bn"] = "true"
    # Leave 15 training frames, so that each epoch's last batch of 4 wraps round to the first frame.
    slim.run(
        *("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo"),
        "--set=kitti_config.val_split=25",
    )
    slim.train("-r", "two", "-np", ranks, settings={BATCH: batch, ACCUMULATE: 2})
    slim.train("-r", "one", settings={BATCH: 4})
    start = slim.folder / "one/model.epoch-0.hdf5"
    assert fraction_apart(start, slim.model("one"), slim.model("two")) < 1e-3


def test_shared_validation_gives_one_ranks_result_with_more_ranks_than_frames(slim):
    convert = ("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    slim.run(*convert, "--set", "kitti_config.val_split=10")
    assert "Found 2 samples in validation set" in slim.train("-r", "run", "-np", 3)
    slim.evaluate("-m", slim.model("run"), "-r", "scores")
    shared = next(line for line in slim.status("run") if "categorical" in line)
    alone = slim.status("scores")[-1]
    assert (shared["kpi"], shared["categorical"]) == (alone["kpi"], alone["categorical"])


def test_an_overflow_on_one_rank_is_skipped_by_all(slim):
    output = with_fault(slim, "overflow", ranks=3)
    assert re.findall(r"Step (\d+) overflowed", output) == ["3"]
    assert_ranks_agree(output, 3)


def test_slow_work_raises_no_alarm(slim):
    assert_ranks_agree(with_fault(slim, "slow"), 2)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("skip", r"rank 1 on \S+ skipped gradient bucket 1 of step 3"),
        ("hang", r"rank 1 on \S+ is stuck .* has not joined gradient bucket 1 of step 3"),
        ("error", r"rank 1 on \S+: the planted fault"),
        ("memory", r"rank 1 on \S+: out of memory"),
    ],
)
def test_a_faulty_rank_ends_the_job_and_is_named(slim, fault, message):
    output = with_fault(slim, fault, status=255)
    assert re.search(message, the_error(output))
    assert re.search(message, slim.status("run")[-1]["message"])


def test_a_failing_probe_turns_transports_off_until_one_works(slim):
    output = with_fault(slim, "transport")
    order = ["has reached the probe", "NCCL_P2P_DISABLE=1", "trial sum", "NCCL_SHM_DISABLE=1"]
    assert re.findall("|".join(order), output) == order
    assert_ranks_agree(output, 2)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_stopped_rank_ends_the_job_and_is_named(slim, rank):
    arguments = ("-r", "run", "-np", 2, "--stall_timeout", STALL_TIMEOUT)
    with slim.start(*arguments, settings=ENDLESS) as launcher:
        read_until(launcher, "Epoch 1/")
        ranks = ranks_of(launcher)
        os.kill(ranks[rank], signal.SIGSTOP)
        output = launcher.communicate(timeout=120)[0]
    assert launcher.returncode == 255
    assert re.search(rf"rank {rank} on \S+ has not answered since .* step \d+", the_error(output))
    assert_gone(ranks)


def test_two_hosts_that_each_have_a_docker0_train_as_one_does(slim):
    namespaces = ["unshare", "--map-root-user", "--net", "--uts"]
    if not shutil.which("ip") or subprocess.run([*namespaces, "true"], check=False).returncode:
        pytest.skip("network namespaces cannot be made here")
    flags = ("-np", 2, "--threads", 1, "--stall_timeout", 30)
    hosts = ("--multi-node", "--mpirun-arg=-H 10.0.0.1:1,10.0.0.2:1")
    # The second host's rank finds the data only if the launcher forwards this variable to it.
    slim.environment["DATA_BASE_PATH"] = "moved"
    (slim.folder / "moved").mkdir()
    for name in ("data", "records"):
        (slim.folder / name).rename(slim.folder / "moved" / name)
    command = slim.command("train", "-r", "two", *flags, *hosts)
    slim.finish([*namespaces, ROOT / "tests/cli/two_hosts.sh", *command])
    slim.train("-r", "one", *flags)
    assert_same_weights(slim.model("one"), slim.model("two"))


def test_a_killed_rank_ends_the_job(slim):
    with slim.start("-r", "run", "-np", 2, settings=ENDLESS) as launcher:
        read_until(launcher, "Epoch 1/")
        ranks = ranks_of(launcher)
        os.kill(ranks[1], signal.SIGKILL)
        output = launcher.communicate(timeout=10)[0]
    assert launcher.returncode == 255
    assert "rank 1" in output
    assert_gone(ranks)


def test_a_killed_launcher_leaves_no_orphans(slim):
    with slim.start("-r", "run", "-np", 2, settings=ENDLESS) as launcher:
        read_until(launcher, "Epoch 1/")
        ranks = ranks_of(launcher)
        launcher.kill()
        assert len(ranks) == 2
        assert_gone(ranks)


def test_a_bad_image_on_one_rank_is_printed_once_and_not_retried(slim):
    (slim.folder / "data/images/000010.png").write_bytes(b"not a picture")
    output = slim.train("-r", "run", "-np", 2, "--max_restarts", 2, status=255)
    assert "000010.png" in the_error(output)
    assert "abort" not in output.lower()


def test_runs_under_the_users_own_mpirun_over_tcp(slim):
    tcp = ["--mca", "btl", "self,tcp"]
    output = slim.finish([*MPIRUN, *tcp, "-np", 2, *slim.command("train", "-r", "run", "-v")])
    assert_ranks_agree(output, 2)
    assert output.count("Execution status: PASS") == 1


def test_a_rank_with_another_spec_is_named(slim):
    first = slim.command("train", "-r", "run")
    second = slim.command("train", "-r", "run", settings={EPOCHS: 3})
    slim.environment["TERM"] = "xterm"  # the log must be that of a pipe all the same
    output = slim.finish([*MPIRUN, "-np", 1, *first, ":", "-np", 1, *second], status=255)
    assert re.match(r'rank 1 on \S+ differs .* the spec: it has "num_epochs: 3"', the_error(output))


def test_a_foreign_mpirun_is_detected(slim):
    slim.environment["PMI_SIZE"] = "4"
    assert "each would train on its own" in the_error(slim.train("-r", "run", status=255))
