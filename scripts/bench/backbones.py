"""Prints each backbone's size, compute, stride and training speed, for docs/results.md#backbones.

backbones.py [--device cpu|cuda] [--steps N]
"""

import argparse
import re
import tempfile
from pathlib import Path

from workload import PROGRAM, SPEC, enter_dataset, input_size, overrides, run

DEPTHS = {"resnet": (10, 18, 34, 50, 101, 152, 200), "vgg": (16, 19), "darknet": (19, 53)}
OF_ONE_DEPTH = ("mobilenet_v1", "mobilenet_v2", "squeezenet", "googlenet", "efficientnet_b0")


def measure(arch: str, depth: int, flags: list[str]) -> str:
    design = overrides(
        f"model_config.arch={arch}",
        f"model_config.num_layers={depth}",
        "model_config.all_projections=false",
    )
    result = run([PROGRAM, "benchmark", "-e", SPEC, *input_size(320, 256), *design, *flags])
    facts = re.search(
        r"(\d+) parameters, ([\d.]+) G multiply-adds an image and stride (\d+)", result.output
    )
    assert facts, result.output
    cells = (
        f"`{arch}`",
        str(depth or ""),
        f"{int(facts[1]):,}",
        facts[2],
        facts[3],
        f"{result.speed:.1f}",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, default=4)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        enter_dataset(Path(work), frames=30, files=3)
        print("| `arch` | `num_layers` | Parameters | G multiply-adds | Stride | Images/s |")
        print("|---|---|---|---|---|---|")
        for arch, depths in (DEPTHS | dict.fromkeys(OF_ONE_DEPTH, (0,))).items():
            for depth in depths:
                print(
                    measure(arch, depth, [f"--device={flags.device}", f"--steps={flags.steps}"]),
                    flush=True,
                )


if __name__ == "__main__":
    main()
