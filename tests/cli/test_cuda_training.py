"""The executable with the CUDA module, on the stand-in GPU."""

import re
import subprocess

import pytest
from project import AUTO_WEIGHTING, BIN, BUILD, EPOCHS, VISUALIZER, read_weights

pytestmark = pytest.mark.usefixtures("stand_in_gpu")


@pytest.fixture
def on_gpu(slim):
    slim.device = "cuda"
    slim.environment["XDG_CACHE_HOME"] = str(slim.folder / "cache")
    set_gpu(slim, "")
    return slim


def set_gpu(project, settings):
    project.environment["DETECTNET_V2_STAND_IN_GPU"] = settings


def problems_in(output):
    """Returns the warnings and errors, except those about the spec and the tiny model's scores."""
    expected = "base.diagnostics|evaluation.low_ap_causes"
    return re.findall(rf"\[(?:WARNING|ERROR)\] (?!{expected}).*", output)


def engines_in(output):
    return re.findall(r"Engine for .*", output)


def losses_of(project, run):
    return [entry["graphical"]["loss"] for entry in project.status(run) if "epoch" in entry]


def test_two_ranks_give_the_same_bits_in_every_order(on_gpu):
    flags = ("--gpus", "2", "--use_amp", "--enable_determinism")
    on_gpu.settings.update({VISUALIZER: "true", AUTO_WEIGHTING: "true"})
    assert not problems_in(on_gpu.train("-r", "eager", *flags))
    set_gpu(on_gpu, "late=1")
    on_gpu.train("-r", "late", *flags)
    set_gpu(on_gpu, "seed=1")
    on_gpu.train("-r", "seeded", *flags)
    assert len({on_gpu.model(run).read_bytes() for run in ("eager", "late", "seeded")}) == 1


def test_one_gpu_learns_what_the_cpu_does_and_needs_no_nccl(on_gpu):
    on_gpu.environment["NVIDIA_TF32_OVERRIDE"] = "0"
    set_gpu(on_gpu, "late=1,report=1")
    output = on_gpu.train("-r", "gpu")
    assert re.search(r" [1-9]\d* replays, 0 communicators", output)
    needed = subprocess.check_output(["readelf", "-d", BUILD / "lib/libdetectnet_v2_cuda.so"])
    assert b"libcudnn" in needed and b"libnccl" not in needed

    on_gpu.device = "cpu"
    on_gpu.train("-r", "cpu")
    assert len(losses_of(on_gpu, "cpu")) >= 2
    assert losses_of(on_gpu, "gpu") == pytest.approx(losses_of(on_gpu, "cpu"), rel=1e-3)


def test_only_asking_for_cuda_takes_the_stand_in(on_gpu):
    assert "Stand-in for tests, not a real GPU" in on_gpu.train("-r", "cuda")
    on_gpu.device = "auto"
    assert "Stand-in" not in on_gpu.train("-r", "auto")
    assert "Stand-in" not in on_gpu.finish([BIN / "detectnet_v2", "--version"])


def test_engines_are_timed_once_for_each_setting_of_tf32(on_gpu):
    timed = engines_in(on_gpu.train("-r", "first", "-v"))
    assert timed and all(line.endswith("timed now") for line in timed)
    recalled = engines_in(on_gpu.train("-r", "second", "-v"))
    assert recalled == [line.replace("timed now", "recalled") for line in timed]

    on_gpu.environment["NVIDIA_TF32_OVERRIDE"] = "0"
    assert all(line.endswith("timed now") for line in engines_in(on_gpu.train("-r", "third", "-v")))


@pytest.mark.parametrize("is_accurate", [True, False])
def test_an_engine_with_16_bit_sums_is_taken_only_if_accurate(on_gpu, is_accurate):
    set_gpu(on_gpu, f"sm_version=80,spoil_narrow_sums={int(not is_accurate)}")
    engines = engines_in(on_gpu.train("-r", "run", "-v", "--use_amp"))
    assert engines and any("16-bit sums" in line for line in engines) == is_accurate


def test_a_failed_capture_is_one_warning_and_changes_no_bit(on_gpu):
    flags = ("--gpus", "2", "--enable_determinism")
    on_gpu.train("-r", "recorded", *flags)
    set_gpu(on_gpu, "fail_capture=1")
    (problem,) = problems_in(on_gpu.train("-r", "plain", *flags))
    assert "could not be recorded" in problem and "cudaErrorStreamCaptureUnsupported" in problem
    assert on_gpu.model("plain").read_bytes() == on_gpu.model("recorded").read_bytes()


def test_too_little_memory_is_refused_and_what_it_asks_for_is_enough(on_gpu):
    flags = ("--gpus", "2", "--use_amp")
    set_gpu(on_gpu, "memory_mib=500")
    (problem,) = problems_in(on_gpu.train("-r", "refused", *flags, status=255))
    needed, free = re.search(r"needs (\d+) MiB of GPU memory, and (\d+) MiB is", problem).groups()

    set_gpu(on_gpu, f"memory_mib={500 + int(needed) - int(free) + 2}")
    (warning,) = problems_in(on_gpu.train("-r", "tight", *flags))
    assert "GPU memory is short" in warning
    assert read_weights(on_gpu.model("tight"))


def test_memory_that_another_program_takes_is_named(on_gpu):
    set_gpu(on_gpu, "shrink_to_mib=33")
    (problem,) = problems_in(on_gpu.train("-r", "run", status=255))
    assert "out of GPU memory" in problem and "stop other programs on this GPU" in problem


def test_a_link_that_breaks_during_a_sum_ends_the_job_with_nccls_reason(on_gpu):
    set_gpu(on_gpu, "late=1,break_sum=12")
    # The stall timeout is longer than this test may take, so it cannot be what ends the job.
    flags = ("--gpus", "2", "--stall_timeout", "3600")
    (problem,) = problems_in(on_gpu.train("-r", "run", *flags, settings={EPOCHS: 9}, status=255))
    assert "ank 1" in problem and "there was a network error" in problem
    assert not on_gpu.model("run").exists()
