"""Trains each spec of a folder for one epoch, on a few frames that are drawn to fit it.

usage: .env-tests/bin/python scripts/train_corpus.py FOLDER [NAME...]

Only the paths, the starting weights, the batch size and the epoch count are replaced.
NAME is a file's name without ".txt". BUILD_DIR names another build folder.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve() / "bin/detectnet_v2"

# Specs with the same values in these fields share their starting weights.
BACKBONE_FIELDS = (
    "arch",
    "num_layers",
    "use_batch_norm",
    "use_pooling",
    "all_projections",
    "output_image_channel",
)

Settings = dict[str, str | int]


@dataclass
class Spec:
    """Reads the fields that the drawn data must fit, by searching a spec's text."""

    path: Path

    def find(self, pattern: str) -> list[str]:
        return re.findall(pattern, re.sub(r"#.*", "", self.path.read_text(encoding="utf-8")))

    def value(self, field: str) -> str:
        return "".join(self.find(rf"""\b{field}\s*:\s*["']?([^\s"']*)""")[-1:])

    def is_set(self, flag: str) -> bool:
        return self.value(flag).lower() == "true"

    def classes(self) -> list[str]:
        keys = self.find(r"""target_class_mapping\s*:?\s*\{\s*key\s*:\s*["']([^"']+)""")
        return [key.replace(" ", "") for key in keys]


def run(folder: Path, *arguments: str | Path, settings: Settings | None = None) -> None:
    overrides = [f"--set={field}={value}" for field, value in (settings or {}).items()]
    subprocess.run(
        [PROGRAM, *arguments, *overrides],
        cwd=folder,
        env={**os.environ, "DATA_BASE_PATH": str(folder)},
        check=True,
        capture_output=True,
        text=True,
    )


def draw_data(spec: Spec, folder: Path) -> None:
    """Draws and converts one frame for each of two folds, with a box for each class."""
    width, height = int(spec.value("output_image_width")), int(spec.value("output_image_height"))
    extension = "." + spec.value("image_extension").lstrip(".")
    for name in ("images", "labels"):
        (folder / "data" / name).mkdir(parents=True)
    for frame in range(2):
        image = Image.effect_noise((width, height), 40).convert("RGB")
        lines = []
        for index, name in enumerate(spec.classes()):
            x, y = (53 * index + 7 * frame) % (width - 64), 37 * index % (height - 64)
            ImageDraw.Draw(image).rectangle((x, y, x + 60, y + 60), (255, 40 * index % 256, 0))
            lines.append(f"{name} 0 0 0 {x} {y} {x + 60} {y + 60} 0 0 0 0 0 0 0\n")
        image.save(folder / f"data/images/{frame}{extension}")
        (folder / f"data/labels/{frame}.txt").write_text("".join(lines))
    settings: Settings = {"kitti_config.image_extension": extension, "kitti_config.val_split": 50}
    convert = ROOT / "specs/demo_convert.txt"
    run(folder, "dataset_convert", "-d", convert, "-o", "records/drawn", settings=settings)


def replacements(spec: Spec) -> Settings:
    sources = [f"data_sources[{i}]" for i in range(len(spec.find(r"\bdata_sources\b")))]
    patterns = dict.fromkeys(sources, "records/*")
    if spec.find(r"\bvalidation_data_source\b"):
        patterns = dict.fromkeys(sources, "records/*-fold-001-*")
        patterns["validation_data_source"] = "records/*-fold-000-*"
    settings: Settings = {"training_config.batch_size_per_gpu": 1, "training_config.num_epochs": 1}
    for source, pattern in patterns.items():
        settings[f"dataset_config.{source}.tfrecords_path"] = pattern
        settings[f"dataset_config.{source}.image_directory_path"] = "data"
    return settings


def make_starting_weights(spec: Spec, folder: Path, backbones: Path) -> Path:
    """Returns weights from a run of the spec on tiny images, pruned if it sets load_graph."""
    backbone = backbones / "-".join(spec.value(field) for field in BACKBONE_FIELDS)
    if backbone.exists() and not spec.is_set("load_graph"):
        return backbone
    settings = replacements(spec) | {
        "model_config.pretrained_model_file": "",
        "model_config.load_graph": "false",
        "training_config.enable_qat": "false",
        "augmentation_config.preprocessing": "{output_image_width: 32 output_image_height: 32 "
        f"output_image_channel: {spec.value('output_image_channel')} enable_auto_resize: true}}",
    }
    run(folder, "train", "-e", spec.path, "-r", "start", settings=settings)
    (folder / "start/weights/model.hdf5").replace(backbone)
    if not spec.is_set("load_graph"):
        return backbone
    run(folder, "prune", "-m", backbone, "-o", "pruned.hdf5", "--target_flops", "0.3")
    return folder / "pruned.hdf5"


def train(spec: Spec, folder: Path, backbones: Path) -> float:
    """Returns the epoch's loss."""
    draw_data(spec, folder)
    settings = replacements(spec)
    if spec.value("pretrained_model_file"):
        weights = make_starting_weights(spec, folder, backbones)
        settings["model_config.pretrained_model_file"] = str(weights)
    run(folder, "train", "-e", spec.path, "-r", "run", settings=settings)
    last_line = (folder / "run/status.json").read_text().splitlines()[-1]
    return float(json.loads(last_line)["graphical"]["loss"] or math.nan)


def trains(path: Path, backbones: Path) -> bool:
    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory() as folder:
            loss = train(Spec(path), Path(folder), backbones)
    except subprocess.CalledProcessError as failure:
        print(f"{path.stem}: FAILED", *failure.stdout.splitlines()[-4:], failure.stderr, sep="\n  ")
        return False
    print(f"{path.stem}: loss {loss:.4g}, {time.monotonic() - started:.0f} s", flush=True)
    return math.isfinite(loss)


def main(corpus: Path, names: list[str]) -> None:
    paths = [corpus / f"{name}.txt" for name in names] or sorted(corpus.glob("*.txt"))
    with tempfile.TemporaryDirectory() as backbones:
        passed = sum(trains(path, Path(backbones)) for path in paths)
    print(f"{passed} of {len(paths)} specs trained")
    sys.exit(0 if paths and passed == len(paths) else 1)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
