"""Times `init` on 100,000 small images, and on a tenth of the folders, the images or the boxes.

usage: .env-tests/bin/python scripts/bench/init_scaling.py FOLDER

The datasets are drawn in FOLDER, and kept for the next run. Every subfolder reuses the same file
names, and the dataset has no split, so `init` must also compare all the images. Run it on an idle
machine, with detectnet_v2 on PATH.
"""

import io
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

# The folders, the images, and the boxes in each image.
SIZES = [(10_000, 100_000, 2), (1_000, 100_000, 2), (1_000, 10_000, 2), (1_000, 10_000, 20)]


def draw_image(random: np.random.Generator) -> bytes:
    blotches = Image.fromarray(random.integers(0, 256, (6, 8, 3), np.uint8))
    encoded = io.BytesIO()
    blotches.resize((64, 48), Image.Resampling.BILINEAR).save(encoded, "JPEG")
    return encoded.getvalue()


def draw_dataset(root: Path, folders: int, images: int, boxes: int) -> None:
    random = np.random.default_rng(1)
    for folder in range(folders):
        pictures, labels = (root / top / f"site{folder}" for top in ("images", "labels"))
        pictures.mkdir(parents=True)
        labels.mkdir(parents=True)
        for name in range(images // folders):
            (pictures / f"{name}.jpg").write_bytes(draw_image(random))
            centres = random.uniform(0.2, 0.8, (boxes, 2))
            lines = [f"{i % 2} {x:.4f} {y:.4f} 0.3 0.3\n" for i, (x, y) in enumerate(centres)]
            (labels / f"{name}.txt").write_text("".join(lines))
    (root / "classes.txt").write_text("bolt\nwasher\n")


def time_init(data: Path, project: Path) -> tuple[float, float]:
    """Returns the seconds and the peak megabytes."""
    shutil.rmtree(project, ignore_errors=True)
    start = time.monotonic()
    command = ["detectnet_v2", "init", "--data", str(data), "-o", str(project)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"init failed on {data}")
    return time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    work = Path(sys.argv[1])
    print("| Folders | Images | Boxes | Seconds | MB |\n|---|---|---|---|---|")
    for folders, images, boxes in SIZES:
        data = work / f"{folders}-{images}-{boxes}"
        if not (data / "classes.txt").exists():
            shutil.rmtree(data, ignore_errors=True)
            draw_dataset(data, folders, images, boxes)
        for file in data.rglob("*.*"):  # warms the cache
            file.read_bytes()
        seconds, megabytes = time_init(data, work / "project")
        print(
            f"| {folders:,} | {images:,} | {images * boxes:,} | {seconds:.1f} | {megabytes:.0f} |"
        )


if __name__ == "__main__":
    main()
