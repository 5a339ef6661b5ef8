"""Writes small labelled folders as labelling programs export them, for tests of `init`."""

import json
import math
import random
import re
import zlib

import numpy as np
from label_copies import read_records
from PIL import Image, ImageDraw
from project import Project

WIDTH, HEIGHT = 96, 64
CLASSES = ("bolt", "washer")


def numbered(pattern, count, first=0):
    return [pattern.format(number) for number in range(first, first + count)]


def stem(image):
    return image.rpartition("/")[2].rpartition(".")[0]


def turned(box, degrees, pivot=None):
    """Returns the bounds of a box that is turned clockwise about the pivot, or else its centre."""
    name, x1, y1, x2, y2 = box
    pivot = complex(*(pivot or ((x1 + x2) / 2, (y1 + y2) / 2)))
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    points = [pivot + (complex(x, y) - pivot) * turn for x in (x1, x2) for y in (y1, y2)]
    xs, ys = [point.real for point in points], [point.imag for point in points]
    return (name, min(xs), min(ys), max(xs), max(ys))


class Folder(Project):
    """A project whose `data` is being filled. Frames map an image's path to its boxes."""

    def write(self, path, content):
        file = self.folder / "data" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def save(self, path, picture):
        self.write(path, "")
        picture.save(self.folder / "data" / path)

    def open(self, path):
        return Image.open(self.folder / "data" / path)

    def photos(self, paths, classes=CLASSES):
        """Draws a different scene in each image, with one box of each class."""
        frames = {}
        for path in paths:
            seed = zlib.crc32(path.encode())
            blotches = np.random.default_rng(seed).integers(40, 200, (6, 8, 3), np.uint8)
            picture = Image.fromarray(blotches).resize((WIDTH, HEIGHT), Image.BICUBIC)
            chance = random.Random(seed)
            frames[path] = []
            for column, name in enumerate(classes):
                x, y = 8 + 28 * column + chance.randrange(4), chance.randrange(14, 30)
                frames[path].append((name, x, y, x + 22, y + 14))
                ImageDraw.Draw(picture).rectangle((x, y, x + 22, y + 14), (250, 90 * column, 20))
            self.save(path, picture)
        return frames

    def kitti(self, folder, frames, ending=""):
        line = "{} 0 0 0 {} {} {} {} 0 0 0 0 0 0 0" + ending + "\n"
        for image, boxes in frames.items():
            self.write(f"{folder}/{stem(image)}.txt", "".join(line.format(*box) for box in boxes))
        return frames

    def yolo(self, folder, frames, classes=CLASSES, ending=""):
        for image, boxes in frames.items():
            lines = [
                f"{classes.index(name)} {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} "
                f"{(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}{ending}\n"
                for name, x1, y1, x2, y2 in boxes
            ]
            self.write(f"{folder}/{stem(image)}.txt", "".join(lines))
        return frames

    def voc(self, folder, frames, extra=""):
        entry = (
            "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
            "<ymax>{}</ymax></bndbox>" + extra + "</object>"
        )
        for image, boxes in frames.items():
            objects = "".join(entry.format(*box) for box in boxes)
            self.write(f"{folder}/{stem(image)}.xml", f"<annotation>{objects}</annotation>")
        return frames

    def labelme(self, folder, frames):
        for image, boxes in frames.items():
            shapes = [
                {"label": name, "shape_type": "rectangle", "points": [[x2, y1], [x1, y2]]}
                for name, x1, y1, x2, y2 in boxes
            ]
            content = {"shapes": shapes, "imagePath": "..\\" + image.replace("/", "\\")}
            self.write(f"{folder}/{stem(image)}.json", content)
        return frames

    def coco(self, file, frames, classes=CLASSES, whole_paths=False, **extra):
        names = [image if whole_paths else image.rpartition("/")[2] for image in frames]
        images = [
            {"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT}
            for i, name in enumerate(names)
        ]
        annotations = [
            {"image_id": i, "category_id": classes.index(name), "bbox": [x1, y1, x2 - x1, y2 - y1]}
            | extra
            for i, boxes in enumerate(frames.values())
            for name, x1, y1, x2, y2 in boxes
        ]
        categories = [{"id": i, "name": name} for i, name in enumerate(classes)]
        self.write(file, {"images": images, "annotations": annotations, "categories": categories})
        return frames

    def cvat(self, file, frames, rotation=0, subsets=False):
        def subset(image):
            return image.split("/")[-2] if subsets else "default"

        entry = (
            f'<box label="{{}}" xtl="{{}}" ytl="{{}}" xbr="{{}}" ybr="{{}}" rotation="{rotation}"/>'
        )
        images = [
            f'<image name="{stem(image)}" subset="{subset(image)}">'
            f"{''.join(entry.format(*box) for box in boxes)}</image>"
            for image, boxes in frames.items()
        ]
        self.write(file, f"<annotations>{''.join(images)}</annotations>")
        return frames

    def label_studio(self, file, frames, rotation=0):
        def region(name, x1, y1, x2, y2):
            value = {"x": 100 * x1 / WIDTH, "width": 100 * (x2 - x1) / WIDTH, "rotation": rotation}
            value |= {"y": 100 * y1 / HEIGHT, "height": 100 * (y2 - y1) / HEIGHT}
            size = {"original_width": WIDTH, "original_height": HEIGHT}
            return size | {"value": value | {"rectanglelabels": [name]}}

        tasks = [
            {
                "data": {"image": f"/data/upload/7/0badcafe-{image.rpartition('/')[2]}"},
                "annotations": [{"result": [region(*box) for box in boxes]}],
            }
            for image, boxes in frames.items()
        ]
        self.write(file, tasks)
        return frames

    def ultralytics(self, top="", prefix="", classes=CLASSES, **keys):
        """Writes images/train, images/val, their labels and data.yaml, and returns both sets."""
        keys = {"train": "images/train", "val": "images/val", "names": list(classes)} | keys
        self.write(f"{top}data.yaml", keys)
        used = [name for name in classes if name != "unused"]
        return [
            self.yolo(
                f"{top}labels/{split}",
                self.photos(numbered(f"{top}images/{split}/{prefix}{split}{{}}.png", 3), used),
                classes,
            )
            for split in ("train", "val")
        ]

    def init(self, *flags):
        """Runs init, and returns the training and validation frames, by each image's path."""
        self.log = self.run(
            "init", "--data", "data", "-o", "out", "--force", "--from_scratch", *flags
        )
        shards = [self.folder / f"out/records/data-fold-00{fold}-of-002" for fold in (1, 0)]
        return [read_records(shard, whole_paths=True) for shard in shards]

    def refusal(self, *flags):
        log = self.run("init", "--data", "data", "-o", "refused", *flags, status=255)
        assert not (self.folder / "refused").exists()
        return log

    def classes(self):
        return re.findall(
            r'target_classes: "(.*)"', (self.folder / "out/inference.txt").read_text()
        )

    def left_out(self):
        lines = (self.folder / "out/left_out.txt").read_text().splitlines()
        return {line for line in lines if line and not line.startswith("#")}


def assert_same(got, want):
    assert got.keys() == want.keys()
    for image, boxes in want.items():
        assert [box[0] for box in got[image]] == [box[0].lower().replace(" ", "") for box in boxes]
        assert np.allclose([box[1:] for box in got[image]], [box[1:] for box in boxes], atol=0.02)


def assert_drawn(sets, want):
    """Checks a split that init drew itself."""
    training, validation = sets
    assert_same(training | validation, want)
    assert len(training) > len(validation) > 0


def assert_sets(sets, want):
    for got, frames in zip(sets, want, strict=True):
        assert_same(got, frames)
