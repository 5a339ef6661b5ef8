"""The benchmark command and the image cache. Their speed is for scripts/bench to judge."""

import re

import pytest


def benchmark(project, *arguments):
    return project.finish(project.command("benchmark", "--steps", "3", *arguments))


def test_benchmark_accounts_for_a_step_and_writes_nothing(slim):
    before = sorted(slim.folder.rglob("*"))
    output = benchmark(slim, "--use_amp")
    assert sorted(slim.folder.rglob("*")) == before
    assert re.search(r"\nTrain Samples / sec: [\d.]+\nExecution status: PASS\n$", output)

    rows = re.findall(r"^([a-z ]+?) +(\d+) +([\d.]+) +[\d.]+%", output, re.MULTILINE)
    counts = {name: int(count) for name, count, _ in rows}
    # The first convolution has no data gradient, since the image needs none.
    assert (counts["convolution"], counts["data gradient"], counts["update"]) == (23, 22, 1)
    *parts, whole = (float(time) for _, _, time in rows)
    assert sum(parts) == pytest.approx(whole, abs=0.01)
    assert "waiting for data" in output
    assert re.search(
        r"On one GPU in fp16, a step is \d+ launches, [\d.]+ GB and [\d.]+ GFLOP", output
    )


def test_benchmark_times_the_loader_alone(slim):
    assert len(re.findall(r"/ sec.*: [\d.]+\n", benchmark(slim, "--loader_only"))) == 4


def test_the_cache_changes_no_bit_and_ranks_share_it(slim):
    whole = slim.train("-r", "whole", "-np", "2", "-v")
    assert "Keeping all decoded images" in whole
    caches = re.findall(r"Rank \d has the image cache (\w+)", whole)
    assert len(caches) == 2 and caches[0] == caches[1]

    part = slim.train("-r", "part", "-np", "2", "--cache_gb", "0.0005")
    assert 0 < int(re.search(r"Keeping (\d+)% of the decoded images", part)[1]) < 80
    assert "Keeping 0%" in slim.train("-r", "none", "-np", "2", "--cache_gb", "0")
    assert len({slim.model(run).read_bytes() for run in ("whole", "part", "none")}) == 1
