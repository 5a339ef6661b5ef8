"""evaluate's error analysis, on detections whose mistakes are known."""

import csv
import random

import pytest
from PIL import Image
from project import ROOT, Project
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

CLASSES = ["cone", "crate", "disc"]
# What tidecv 1.0.1 gives for noisy_frames(); scripts/bench/label_errors.py runs it on real models.
TIDE = {
    "wrong_class": 14.479,
    "poor_box": 12.007,
    "class_and_box": 1.626,
    "duplicate": 1.358,
    "background": 4.094,
    "missed": 4.494,
}


def noisy_frames():
    """Returns each frame's labels and detections, as (class, left, top, right, bottom, score)."""
    draw = random.Random(1)

    def any_box():
        x, y, side = draw.uniform(60, 300), draw.uniform(60, 300), draw.uniform(10, 130)
        return draw.choice(CLASSES), x, y, x + side, y + side * draw.uniform(0.8, 1.2), 1

    def near(name, x1, y1, x2, y2, _):
        corners = [it + draw.uniform(-0.3, 0.3) * (x2 - x1) for it in (x1, y1, x2, y2)]
        return draw.choice([name] * 3 + CLASSES), *corners, draw.random()

    frames = []
    for _ in range(60):
        labels = [any_box() for _ in range(draw.randrange(6))]
        found = [near(*label) for label in labels for _ in range(draw.randrange(4))]
        frames.append((labels, [*found, (*any_box()[:5], draw.random())]))
    return frames


def evaluate(folder, frames, names=None):
    for part in ("data", "found"):
        (folder / part).mkdir()
    for number, both in enumerate(frames):
        Image.new("L", (512, 512)).save(folder / f"data/{number}.png")
        for part, boxes in zip(("data", "found"), both, strict=True):
            score = " {}" if part == "found" else ""
            line = "{} 0 0 0 {} {} {} {} 0 0 0 0 0 0 0" + score + "\n"
            (folder / f"{part}/{number}.txt").write_text("".join(line.format(*it) for it in boxes))
    # The boxes are scored at another scale, and must come back in the images' own pixels.
    resized = "--set=augmentation_config.preprocessing.enable_auto_resize=true"
    spec = (ROOT / "specs/demo_train.txt").read_text()
    (folder / "spec.txt").write_text(spec.replace('"disc"', f'"{names or "disc"}"'))
    flags = ("-e", "spec.txt", "--data", "data", "--detections", "found", "-r", "out", resized)
    return Project(folder).result("evaluate", *flags, "--set=extensions.scoring=EXACT")


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    return evaluate(tmp_path_factory.mktemp("noisy"), noisy_frames())


def test_the_kinds_of_error_agree_with_tide(analysis):
    assert analysis["lost_ap50"] == pytest.approx(TIDE, abs=0.05)


def test_the_sizes_agree_with_pycocotools(analysis):
    frames = noisy_frames()
    sets = []
    for side in (0, 1):
        boxes = [(number, *box) for number, both in enumerate(frames) for box in both[side]]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": number} for number in range(len(frames))],
            "categories": [{"id": number} for number in range(3)],
            "annotations": [
                {
                    "id": n,
                    "image_id": image,
                    "category_id": CLASSES.index(name),
                    "score": score,
                    "iscrowd": 0,
                }
                | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
                for n, (image, name, x1, y1, x2, y2, score) in enumerate(boxes, 1)
            ],
        }
        coco.createIndex()
        sets.append(coco)
    scores = COCOeval(*sets, "bbox")
    scores.evaluate()
    scores.accumulate()
    scores.summarize()
    ours = [size["ap50_95"] for size in analysis["sizes"].values()]
    assert ours == pytest.approx(100 * scores.stats[3:6], abs=0.01)


def test_planted_mistakes_are_the_suspects(tmp_path):
    disc = "=disc<i>"
    right = [
        (name, 10, y, 50, y + 40, 0.5) for name, y in (("cone", 10), ("crate", 60), (disc, 110))
    ]
    frames = [(right, right)] * 4 + [
        ([("cone", 100, 100, 200, 200)], [(disc, 101, 100, 200, 200, 0.9)]),
        ([], [("crate", 300, 300, 340, 340, 0.8), ("cone", 10, 10, 40, 40, 0.1)]),
        ([("cone", 150, 100, 250, 200)], [("cone", 100, 100, 200, 200, 0.7)]),
        ([("crate", 100, 100, 200, 200)], []),
    ]
    result = evaluate(tmp_path, frames, names=disc)
    assert {(it["label"], it["found"]): it["count"] for it in result["confusion"]} == {
        **{(name, name): 4 for name in ("cone", "crate", disc)},
        **dict.fromkeys(
            [("cone", disc), (None, "crate"), (None, "cone"), ("cone", None), ("crate", None)], 1
        ),
    }
    with (tmp_path / "out/suspects.csv").open() as file:
        rows = list(csv.DictReader(file))
    columns = ("suspicion", "found_class", "found_left", "label_class", "label_left")
    assert {row["image"][-5:]: [row[it] for it in columns] for row in rows} == {
        "4.png": ["wrong class", "'" + disc, "101.0", "cone", "100.0"],
        "5.png": ["missing label", "crate", "300.0", "", ""],
        "6.png": ["misplaced box", "cone", "100.0", "cone", "150.0"],
    }
    page = (tmp_path / "out/report.html").read_text()
    assert "Labels to check" in page and "=disc&lt;i&gt;" in page and disc not in page
