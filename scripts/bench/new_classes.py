"""Trains without two of a dataset's classes, and then adds them with `init --from`.

    new_classes.py DATA WORK CLASS CLASS

DATA is a dataset of yardstick.py, and this needs the same packages. Finished runs in WORK are kept.
"""

import shutil
import sys
from pathlib import Path

from coco_scores import ValidationSet
from workload import result


def without_classes(data: Path, dropped: list[str], copy: Path) -> Path:
    if not copy.exists():
        numbers = [str(ValidationSet(data).names.index(name)) for name in dropped]
        shutil.copytree(data, copy)
        for file in copy.glob("labels/*/*.txt"):
            lines = file.read_text().splitlines(keepends=True)
            file.write_text("".join(line for line in lines if line.split()[0] not in numbers))
    return copy


def train(data: Path, project: Path, epochs: int, *start: str) -> str:
    result("init", "--data", data, "-o", project, *start)
    flags = (f"--epochs={epochs}", "--threads=1", "--device=cpu")
    model: str = result("train", "-e", project / "train.txt", "-r", project / "run", *flags)[
        "model"
    ]
    scores = result("evaluate", "-m", model)
    by_class = ", ".join(f"{it['name']} {it['ap']:.1f}" for it in scores["classes"] if it["labels"])
    print(f"{project.name}, {epochs} epochs: mAP {scores['map']:.1f} ({by_class})", flush=True)
    return model


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    data, work = Path(sys.argv[1]), Path(sys.argv[2])
    model = train(without_classes(data, sys.argv[3:], work / "data"), work / "fewer", 30)
    train(data, work / "added", 5, "--from", model)
    train(data, work / "scratch", 5, "--from_scratch")


if __name__ == "__main__":
    main()
