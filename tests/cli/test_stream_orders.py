"""The CUDA module's GoogleTest suites, on the stand-in GPU, in the orders that CUDA allows."""

import os
import re
import subprocess

import pytest
from project import BUILD, ROOT

pytestmark = pytest.mark.usefixtures("stand_in_gpu")

QUEUE_TESTS = "*/Queue.*/cuda_fp32"


def run_suite(program, tests, settings):
    environment = {
        **os.environ,
        "DETECTNET_V2_STAND_IN_GPU": settings,
        "DETECTNET_V2_TEST_DEVICE": "cuda",
        "NVIDIA_TF32_OVERRIDE": "0" if program == "runtime_test" else "1",
    }
    return subprocess.run(
        [BUILD / "tests" / program, "--gtest_brief=1", f"--gtest_filter={tests}"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )


@pytest.mark.parametrize(
    ("program", "tests"),
    [("conformance_test", "*/cuda_*"), ("runtime_test", "WholeStep*:-*/bf16")],
    ids=["conformance", "whole_steps"],
)
def test_every_order_passes_with_the_same_bits(program, tests):
    digests = set()
    for order in ("late=0", "late=1", "seed=1"):
        result = run_suite(program, tests, f"{order},report=1")
        assert result.returncode == 0, result.stdout
        assert "SKIPPED" not in result.stdout
        replays, digest = re.search(r"(\d+) replays, .* digest (\w+)", result.stdout).groups()
        assert int(replays) > 0
        digests.add(digest)
    assert len(digests) == 1


def waits_in_the_module():
    """Counts the CUDA module's calls that make one stream wait for another, or the host wait."""
    sources = (ROOT / "lib/compute/backend_cuda/module").glob("*.cpp")
    call = r"(?<!void )\bhand_over\(|cudaEventSynchronize\("
    return sum(len(re.findall(call, source.read_text())) for source in sources)


@pytest.mark.parametrize("wait", range(1, waits_in_the_module() + 1))
def test_a_test_fails_without_each_wait(wait):
    for order in ["late=1", *(f"seed={seed}" for seed in range(1, 13))]:
        result = run_suite("conformance_test", QUEUE_TESTS, f"{order},skip_wait={wait}")
        assert "skipping a wait" in result.stdout, "no test of the queue comes to this wait"
        if result.returncode != 0:
            assert run_suite("conformance_test", QUEUE_TESTS, order).returncode == 0
            return
    pytest.fail("the tests pass in every order")
