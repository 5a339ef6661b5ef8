"""Measures loading, start-up, validation and planned memory on KITTI frames. Use an idle machine.

usage: python3 scripts/bench/data_costs.py [loader] [start] [validation] [plan]
"""

import tempfile
from pathlib import Path

from workload import PROGRAM, SPEC, Run, chosen, enter_dataset, overrides, run

ON_CPU = ["-e", SPEC, "--device=cpu"]
FIRST_STEP = "Running training loop"


def loader(work: Path) -> None:
    enter_dataset(work, 2326, files=2326)  # The training split gets 2,000 frames.
    output = run([PROGRAM, "benchmark", *ON_CPU, "--loader_only", "--steps=500"]).output
    print(*(line for line in output.splitlines() if " / sec" in line), sep="\n")


def start(work: Path) -> None:
    def cost(what: Run) -> str:
        return f"{what.seconds:.2f} s and {what.peak_mebibytes:.0f} MiB"

    for frames in (55_000, 550_000):
        conversion = enter_dataset(work, frames, files=30)
        start_up = run([PROGRAM, "train", *ON_CPU, "-r", "run"], until=FIRST_STEP)
        print(f"{frames} frames: conversion {cost(conversion)}; to the first step {cost(start_up)}")


def validation(work: Path) -> None:
    """Compares an untrained model's evaluation with one in which no cell is a candidate."""
    enter_dataset(work, 340, files=30)  # The validation split gets 47 frames.
    run([PROGRAM, "train", *ON_CPU, "-r", "run"], until=FIRST_STEP)
    evaluate = [PROGRAM, "evaluate", *ON_CPU, "-m", "run/model.epoch-0.hdf5"]
    fields = [
        f"postprocessing_config.target_class_config[{name}].clustering_config.coverage_threshold"
        for name in ("car", "cyclist", "pedestrian")
    ]
    for _ in range(3):
        every_cell = run(evaluate).seconds
        no_cell = run(evaluate + overrides(*(f"{field}=0.999" for field in fields))).seconds
        print(f"Every cell a candidate: {every_cell:.2f} s; none: {no_cell:.2f} s", end=" ")
        print(f"(x{every_cell / no_cell:.2f})")


def plan(work: Path) -> None:
    enter_dataset(work, 10, files=10)
    for depth, batch in ((10, 1), (18, 4), (50, 2)):
        settings = overrides(
            f"model_config.num_layers={depth}",
            f"training_config.batch_size_per_gpu={batch}",
            "training_config.num_epochs=1",
        )
        training = run([PROGRAM, "train", *ON_CPU, "-r", str(depth), "--cache_gb=0", *settings])
        planned, peak = training.figure(r"Planned memory: (\d+) MiB"), training.peak_mebibytes
        print(f"ResNet-{depth}, batch {batch}: planned {planned:.0f} MiB, peak {peak:.0f}", end=" ")
        print(f"({planned / peak - 1:+.1%})")


def main() -> None:
    benchmarks = {"loader": loader, "start": start, "validation": validation, "plan": plan}
    for name in chosen(__doc__, list(benchmarks)):
        with tempfile.TemporaryDirectory() as work:
            benchmarks[name](Path(work))


if __name__ == "__main__":
    main()
