"""Scores detections on the validation images of a folder in YOLO's layout, with pycocotools."""

import contextlib
import io
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import yaml  # type: ignore[import-untyped]
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


@dataclass
class Detection:
    image: str  # the file's name without its extension
    class_index: int
    box: list[float]  # left, top, width and height, in pixels of the image
    score: float = 1


class ValidationSet:
    def __init__(self, data: Path) -> None:
        self.names: list[str] = yaml.safe_load((data / "data.yaml").read_text())["names"]
        self.folder = data / "images/val"
        self.ids: dict[str, int] = {}
        self.truth: list[Detection] = []
        for image in sorted(self.folder.iterdir()):
            self.ids[image.stem] = len(self.ids)
            with Image.open(image) as opened:
                width, height = opened.size
            labels = data / "labels/val" / f"{image.stem}.txt"
            for line in labels.read_text().splitlines() if labels.exists() else []:
                index, x, y, w, h = map(float, line.split())
                box = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
                self.truth.append(Detection(image.stem, int(index), box))

    def read_kitti(self, folder: Path) -> list[Detection]:
        """Reads what `inference` wrote."""
        found = []
        for file in folder.glob("*.txt"):
            for name, *fields in map(str.split, file.read_text().splitlines()):
                left, top, right, bottom = map(float, fields[3:7])
                box = [left, top, right - left, bottom - top]
                found.append(Detection(file.stem, self.names.index(name), box, float(fields[-1])))
        return found

    @staticmethod
    def read_ultralytics(file: Path) -> list[Detection]:
        return [
            Detection(Path(it["file_name"]).stem, it["category_id"] - 1, it["bbox"], it["score"])
            for it in json.loads(file.read_text())
        ]

    def write_labels(self, labels: list[Detection], folder: Path) -> None:
        """Writes a KITTI dataset of these images, with other labels."""
        shutil.copytree(self.folder, folder)
        lines = dict.fromkeys(self.ids, "")
        for label in labels:
            lines[label.image] += self.kitti_line(label)
        for image, text in lines.items():
            (folder / f"{image}.txt").write_text(text)

    def kitti_line(self, label: Detection) -> str:
        left, top, width, height = label.box
        corners = f"{left} {top} {left + width} {top + height}"
        return f"{self.names[label.class_index]} 0 0 0 {corners} 0 0 0 0 0 0 0\n"

    def as_coco(self, detections: list[Detection]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in self.ids.values()],
            "categories": [{"id": index} for index in range(len(self.names))],
            "annotations": [
                {
                    "id": number,
                    "image_id": self.ids[it.image],
                    "category_id": it.class_index,
                    "bbox": it.box,
                    "area": it.box[2] * it.box[3],
                    "iscrowd": 0,
                    "score": it.score,
                }
                for number, it in enumerate(detections, 1)
            ],
        }
        coco.createIndex()
        return coco

    def score(self, detections: list[Detection]) -> tuple[float, float]:
        """Returns AP50 and AP50:95, in percent."""
        with contextlib.redirect_stdout(io.StringIO()):
            scores = COCOeval(self.as_coco(self.truth), self.as_coco(detections), "bbox")
            scores.evaluate()
            scores.accumulate()
            scores.summarize()
        return 100 * scores.stats[1], 100 * scores.stats[0]
