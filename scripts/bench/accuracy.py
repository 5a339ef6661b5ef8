"""Trains the BCCD benchmark with each recipe and seed, and prints docs/results.md's table.

    accuracy.py BCCD [RUN...] [--threads N]

BCCD is a writable folder with train/ and test/ in KITTI's layout, and specs/ with train.txt,
convert_train.txt and convert_test.txt. A run that has finished is only scored, and one that was
stopped continues.
"""

import argparse
import os
from pathlib import Path

from workload import PROGRAM, overrides, run

CLASSES = ("rbc", "wbc", "platelets")
SEEDS = (42, 1, 2)
MODERN = "extensions.recipe=MODERN"
# Score every run in the same way, since the recipes default to different scoring rules.
SAME_SCORING = "extensions.scoring=EXACT"
FROM_TIMM = (
    "model_config.num_layers=18",
    "model_config.pretrained_model_file=hf://timm/resnet18.a1_in1k",
)
RUNS = {
    **{f"modern_{seed}": (MODERN, f"random_seed={seed}") for seed in SEEDS},
    **{f"tao_{seed}": (f"random_seed={seed}",) for seed in SEEDS},
    "modern_timm": (MODERN, *FROM_TIMM),
}


def score(name: str, threads: int) -> list[float]:
    """Trains a run, and returns each class's AP, their mean, and COCO's AP50:95."""
    flags = ["-e", "specs/train.txt", f"--threads={threads}", *overrides(*RUNS[name])]
    run([PROGRAM, "train", "-r", name, *flags])
    model = f"{name}/weights/model.hdf5"
    scores = run([PROGRAM, "evaluate", "-m", model, *flags, *overrides(SAME_SCORING)])
    return [
        *(scores.figure(rf"\| +{each} +\| +([\d.]+) +\|\n") for each in CLASSES),
        scores.mean_average_precision,
        scores.figure(r"COCO AP50:95 \(in %\): ([\d.]+)"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="*", help=f"by default all of {', '.join(RUNS)}")
    parser.add_argument("--threads", type=int, default=1)
    flags = parser.parse_args()
    if unknown := set(flags.runs) - set(RUNS):
        parser.error(f"no such run: {', '.join(unknown)}")

    os.environ.pop("DATA_BASE_PATH", None)
    os.chdir(flags.data)
    for split in ("train", "test"):
        if not list(Path().glob(f"records/{split}-*")):
            spec = f"specs/convert_{split}.txt"
            run([PROGRAM, "dataset_convert", "-d", spec, "-o", f"records/{split}"])
    print("run", *CLASSES, "mAP", "AP50:95", sep="\t")
    for name in flags.runs or RUNS:
        print(name, *(f"{ap:.1f}" for ap in score(name, flags.threads)), sep="\t", flush=True)


if __name__ == "__main__":
    main()
