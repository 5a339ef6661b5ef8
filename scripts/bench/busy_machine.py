"""Measures training speed on two cores: alone, beside a busy process, and beside a second job.

    busy_machine.py BCCD [PROGRAM...]

BCCD is the folder of accuracy.py, after its conversion. Several programs are timed in turn, so that
two builds can be compared. Each figure is the median of five rounds, in images a second.
"""

import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from workload import PROGRAM, run

ROUNDS = 5


def alone(program: str) -> float:
    return run([program, "benchmark", "-e", "specs/train.txt", "--device=cpu", "--steps=30"]).speed


def beside_busy_process(program: str) -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return alone(program)
        finally:
            busy.kill()


def beside_twin(program: str) -> float:
    with ThreadPoolExecutor() as pool:
        return min(pool.map(alone, [program] * 2))


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ.pop("DATA_BASE_PATH", None)
    os.chdir(sys.argv[1])
    programs = sys.argv[2:] or [PROGRAM]
    for case in (alone, beside_busy_process, beside_twin):
        rounds = [[case(program) for program in programs] for _ in range(ROUNDS)]
        medians = (f"{statistics.median(each):.1f}" for each in zip(*rounds, strict=True))
        print(case.__name__.replace("_", " "), *medians, sep="\t", flush=True)


if __name__ == "__main__":
    main()
