"""Checks that the split which `init` draws keeps near-identical images on one side.

usage: python3 scripts/bench/near_duplicates.py DATA [SEEDS]

DATA has YOLO's layout, with images/SPLIT, labels/SPLIT and a YAML file. For each seed, its splits
are poured into one folder under random names, and `init` draws a new split. Likeness is measured
without the program's own hash, as the correlation of 32x32 grey thumbnails over all pairs. Fails if
a pair with a correlation of 0.9 is parted, or if validation is not 10 to 25% of the images. Needs
numpy and Pillow.
"""

import random
import re
import shutil
import struct
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from workload import PROGRAM, run

CORRELATIONS = (0.95, 0.9, 0.85, 0.8)
NEAR_IDENTICAL = "correlation >= 0.9"
FRAME_GAPS = (1, 3)

Mask = NDArray[np.bool_]


def correlations(images: Sequence[Path]) -> NDArray[np.float64]:
    def thumbnail(path: Path) -> NDArray[np.float64]:
        with Image.open(path) as image:
            small = image.convert("F").resize((32, 32), Image.Resampling.BOX)
        return np.asarray(small, np.float64).ravel()

    return np.asarray(np.corrcoef([thumbnail(path) for path in images]))


def frame_gaps(images: Sequence[Path]) -> NDArray[np.float64]:
    """Returns how far apart the numbers of two names PREFIX_NUMBER are, if the prefix is equal."""
    prefixes = np.array([path.stem.rstrip("0123456789") for path in images])
    numbers = np.array(
        [float(path.stem[len(p) :] or "nan") for path, p in zip(images, prefixes, strict=True)]
    )
    return np.where(prefixes[:, None] == prefixes, abs(numbers[:, None] - numbers), np.inf)


def alike_pairs(images: Sequence[Path]) -> dict[str, Mask]:
    """Returns, for each measure of likeness, a matrix that marks each alike pair once."""
    correlation, gaps = correlations(images), frame_gaps(images)
    pairs = {f"correlation >= {least}": correlation >= least for least in CORRELATIONS}
    pairs |= {f"frame numbers within {most}": gaps <= most for most in FRAME_GAPS}
    return {measure: np.triu(marks, 1) for measure, marks in pairs.items()}


def pour(data: Path, images: Sequence[Path], folder: Path, seed: int) -> list[str]:
    """Copies the images and their labels into one folder, and returns their new stems."""
    draw = random.Random(seed)
    stems = [draw.randbytes(8).hex() for _ in images]
    folder.mkdir()
    for image, stem in zip(images, stems, strict=True):
        shutil.copyfile(image, folder / f"{stem}{image.suffix}")
        label = data / "labels" / image.relative_to(data / "images").with_suffix(".txt")
        if label.exists():
            shutil.copyfile(label, folder / f"{stem}.txt")
    description = next(data.glob("*.yaml")).read_text()
    (folder / "data.yaml").write_text(re.sub(r"(?m)^(path|train|val|test):.*\n", "", description))
    return stems


def stems_in_fold(project: Path, fold: int) -> set[str]:
    """Reads a fold's TFRecord shards, and finds in each record the stem that pour() gave it."""
    stems = set()
    for shard in project.glob(f"records/*-fold-{fold:03}-*"):
        content, start = shard.read_bytes(), 0
        while start < len(content):
            (length,) = struct.unpack_from("<Q", content, start)
            record = content[start + 12 : start + 12 + length]
            stems.add(re.findall(rb"(?s)frame/id.*?([0-9a-f]{16})", record)[0].decode())
            start += length + 16
    return stems


def draw_split(data: Path, images: Sequence[Path], seed: int) -> Mask:
    """Returns whether `init` validates on each image."""
    with tempfile.TemporaryDirectory() as work:
        poured, project = Path(work, "data"), Path(work, "project")
        stems = pour(data, images, poured, seed)
        run([PROGRAM, "init", "--data", poured, "-o", project])
        validation, training = stems_in_fold(project, 0), stems_in_fold(project, 1)
    if sorted([*validation, *training]) != sorted(stems):
        sys.exit("The records do not hold each image once")
    return np.array([stem in validation for stem in stems])


def report(pairs: dict[str, Mask], validates: Mask) -> bool:
    """Prints how many alike pairs a split parts, and returns whether the split is acceptable."""
    is_parted = validates[:, None] != validates
    print(f"{validates.sum()} of {len(validates)} images validate ({validates.mean():.1%})")
    for measure, marks in pairs.items():
        print(f"  {measure}: {(marks & is_parted).sum()} of {marks.sum()} pairs parted")
    return bool(0.1 <= validates.mean() <= 0.25 and not (pairs[NEAR_IDENTICAL] & is_parted).any())


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    images = sorted(data.glob("images/*/*.*"))
    if not images:
        sys.exit(f"{data} has no images/SPLIT folder with images")
    pairs = alike_pairs(images)
    failures = 0
    for seed in range(int(sys.argv[2]) if len(sys.argv) == 3 else 5):
        print(f"Seed {seed}: ", end="")
        failures += not report(pairs, draw_split(data, images, seed))
    sys.exit(f"{failures} splits failed" if failures else 0)


if __name__ == "__main__":
    main()
