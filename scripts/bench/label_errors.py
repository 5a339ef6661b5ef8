"""Measures how well `evaluate` finds wrong labels, and compares its kinds of error with tidecv's.

    label_errors.py DATA MODEL [SEED...]

DATA is a dataset of yardstick.py, and this needs the same packages.
"""

import csv
import dataclasses
import random
import sys
import tempfile
from pathlib import Path

import tidecv
from coco_scores import Detection, ValidationSet
from pycocotools import mask
from workload import result

CORRUPTED = 0.05
TIDE_NAMES = {"wrong_class": "Cls", "poor_box": "Loc", "class_and_box": "Both"}
TIDE_NAMES |= {"duplicate": "Dupe", "background": "Bkg", "missed": "Miss"}


def overlap(a: Detection, b: Detection) -> float:
    return float(mask.iou([a.box], [b.box], [False])[0, 0]) if a.image == b.image else 0


def corrupt(label: Detection, classes: int, draw: random.Random) -> list[Detection]:
    """Removes a label, changes its class, or shifts it by 40 to 70% of a side."""
    kind = draw.randrange(3)
    if kind == 0:
        return []
    if kind == 1:
        other = (label.class_index + draw.randrange(1, classes)) % classes
        return [dataclasses.replace(label, class_index=other)]
    box, axis = list(label.box), draw.randrange(2)
    box[axis] += draw.choice((-1, 1)) * draw.uniform(0.4, 0.7) * box[axis + 2]
    return [dataclasses.replace(label, box=box)]


def read_suspects(file: Path) -> list[Detection]:
    suspects = []
    for row in csv.DictReader(file.read_text().splitlines()):
        left, top, right, bottom = (
            float(row[f"found_{it}"]) for it in ("left", "top", "right", "bottom")
        )
        suspects.append(
            Detection(Path(row["image"]).stem, 0, [left, top, right - left, bottom - top])
        )
    return suspects


def count_found(
    data: ValidationSet, model: str, found: list[Detection], seed: int, work: Path
) -> str:
    draw = random.Random(seed)
    victims = draw.sample(data.truth, round(CORRUPTED * len(data.truth)))
    labels = [label for label in data.truth if label not in victims]
    labels += [label for victim in victims for label in corrupt(victim, len(data.names), draw)]
    data.write_labels(labels, work / "data")
    result("evaluate", "-m", model, "--data", work / "data", "-r", work)
    suspects = read_suspects(work / "suspects.csv")

    def real_among(count: int) -> int:
        return sum(any(overlap(it, victim) >= 0.5 for it in suspects[:count]) for victim in victims)

    detectable = sum(
        any(it.class_index == victim.class_index and overlap(it, victim) >= 0.5 for it in found)
        for victim in victims
    )
    counts = (seed, len(victims), detectable, real_among(detectable), real_among(len(victims)))
    return f"| {' | '.join(map(str, counts))} |"


def compare_with_tide(
    data: ValidationSet, model: str, folder: Path, found: list[Detection]
) -> None:
    truth, predictions = tidecv.Data("labels"), tidecv.Data("model")
    for it in data.truth:
        truth.add_ground_truth(data.ids[it.image], it.class_index, it.box)
    for it in found:
        predictions.add_detection(data.ids[it.image], it.class_index, it.score, it.box)
    tide = tidecv.TIDE()
    tide.evaluate(truth, predictions, mode=tidecv.TIDE.BOX)
    theirs = tide.get_main_errors()["model"]
    for kind, lost in result("evaluate", "-m", model, "--data", folder)["lost_ap50"].items():
        print(f"{kind}: {lost:.2f}, and {theirs[TIDE_NAMES[kind]]:.2f} in tidecv")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    folder, model = Path(sys.argv[1]), sys.argv[2]
    data = ValidationSet(folder)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)

        def detect(*flags: str) -> list[Detection]:
            result("inference", "-m", model, "-i", data.folder, "-r", work / "found", *flags)
            return data.read_kitti(work / "found/labels")

        compare_with_tide(data, model, folder, detect("--conf=0.01"))
        found = detect()
        print("| Seed | Corrupted, n | Detectable, k | Real, of the first k | Of the first n |")
        for seed in sys.argv[3:] or ["1", "2", "3"]:
            print(count_found(data, model, found, int(seed), work / seed))


if __name__ == "__main__":
    main()
