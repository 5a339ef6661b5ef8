"""The metrics that `evaluate` reports in addition to TAO's, and its explanations of a low AP."""

import re
import shutil

import numpy as np
import pytest
from exports import TAO_MODEL
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from records import CROWD, DIFFICULT, record

CLASSES = ["disc", "crate", "cone"]
FRAMES = 60
IMAGE_SIZE = np.array([128, 96])


def kitti_line(name, box, *score):
    return " ".join(map(str, [name, 0, 0, 0, *box, *[0] * 7, *score])) + "\n"


def random_frame(chance, index, decimals):
    """Returns random labels and detections. No cone is labelled, and many scores tie."""

    def tidy(box):
        corner = np.clip(box[:2], 0, IMAGE_SIZE - 4)
        return np.round([*corner, *np.clip(box[2:], corner + 4, IMAGE_SIZE)], decimals).tolist()

    def any_box():
        corner = chance.uniform(0, IMAGE_SIZE - 20)
        return tidy(np.array([*corner, *corner + chance.uniform(6, 40, 2)]))

    def near(box):
        return tidy(box + chance.normal(0, chance.uniform(0, 3), 4))

    labels = [(chance.choice(CLASSES[:2]), any_box()) for _ in range(index % 7)]
    # Add overlapping labels, which compete for the same detections.
    labels += [(name, near(box)) for name, box in labels[:2]]
    found = [
        (name, near(box), round(chance.uniform(0.2, 1), 2))
        for name, box in labels
        for _ in range(chance.integers(3))
    ]
    strays = 450 if index % 20 == 6 else chance.integers(4)
    found += [
        (chance.choice(CLASSES), any_box(), round(chance.uniform(0, 0.8), 2)) for _ in range(strays)
    ]
    return labels, [] if index % 5 == 0 else found


def write_frames(project, frames):
    """Makes `frames` the validation set. Returns them in the records' order, which breaks ties."""
    data, found = project.folder / "data", project.folder / "found"
    found.mkdir()
    for index, (labels, detections) in enumerate(frames):
        if not (data / f"images/{index:06}.png").exists():
            shutil.copy(data / "images/000000.png", data / f"images/{index:06}.png")
        for folder, objects in ((data / "labels", labels), (found, detections)):
            (folder / f"{index:06}.txt").write_text("".join(kitti_line(*it) for it in objects))
    shutil.rmtree(project.folder / "records")
    convert = ("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    project.run(*convert, "--set", "kitti_config.val_split=100")
    shards = sorted(project.folder.glob("records/demo-fold-000*"))
    order = re.findall(rb"images/(\d{6})", b"".join(path.read_bytes() for path in shards))
    assert len(order) == len(frames)
    return [frames[int(index)] for index in order]


def pycocotools_precision(frames, crowds=()):
    """Returns precision by IoU, recall and class (-1 without labels), and COCO's summary.

    `crowds` has the indices of the labels that are crowds, counted through all frames.
    """

    def entries(part):
        for image, frame in enumerate(frames):
            for name, (x1, y1, x2, y2), *score in frame[part]:
                box = [x1, y1, x2 - x1, y2 - y1]
                entry = {"image_id": image, "category_id": CLASSES.index(name), "bbox": box}
                yield entry | ({"score": score[0]} if score else {"area": box[2] * box[3]})

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(frames))],
        "categories": [{"id": index} for index in range(len(CLASSES))],
        "annotations": [
            it | {"id": n + 1, "iscrowd": int(n in crowds)} for n, it in enumerate(entries(0))
        ],
    }
    truth.createIndex()
    scorer = COCOeval(truth, truth.loadRes(list(entries(1))), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    return scorer.eval["precision"][..., 0, -1], scorer.stats


@pytest.mark.parametrize("decimals", [0, 2])  # whole pixels put IoUs exactly on the thresholds
def test_cocos_figures_match_pycocotools(project, decimals):
    chance = np.random.default_rng(decimals)
    frames = write_frames(project, [random_frame(chance, i, decimals) for i in range(FRAMES)])
    assert max(sum(it[0] == "disc" for it in found) for _, found in frames) > 100
    precision, stats = pycocotools_precision(frames)
    assert 0.02 < stats[0] < stats[1] < 0.9

    # COCO's scoring has no size limits, so this limit must change nothing.
    limit = {"evaluation_config.evaluation_box_config[disc].minimum_height": 8}
    output = project.evaluate("--detections", "found", "-r", "scores", settings=limit)
    line = project.status("scores")[-1]
    for key, logged, overlaps, mean in (
        ("coco_ap50", "AP50", slice(1), stats[1]),
        ("coco_ap50_95", "AP50:95", slice(10), stats[0]),
    ):
        want = {name: 100 * precision[overlaps, :, i].mean() for i, name in enumerate(CLASSES[:2])}
        assert line["categorical"][key] == pytest.approx(want, abs=0.001)
        assert line["kpi"][key] == pytest.approx(100 * mean, abs=0.001)
        assert f"COCO {logged} (in %): {line['kpi'][key]:.4f}" in output


def write_records(project, frames):
    """Makes `frames` both sets. Each is a list of a class, a box and a code of target/ignored."""
    shutil.rmtree(project.folder / "records")
    (project.folder / "records").mkdir()
    records = [record(f"images/{i:06}", IMAGE_SIZE.tolist(), it) for i, it in enumerate(frames)]
    (project.folder / "records/demo-all").write_bytes(b"".join(records))
    source = '{tfrecords_path: "records/demo-all" image_directory_path: "data"}'
    project.settings["dataset_config.validation_data_source"] = source


def test_crowds_are_scored_as_by_pycocotools(project):
    chance = np.random.default_rng(5)
    frames = [random_frame(chance, i, 2) for i in range(FRAMES)]
    for labels, _ in frames[::2]:
        labels.append((chance.choice(CLASSES), [0, 0, *chance.uniform(30, 90, 2).tolist()]))
    labels = [label for frame in frames for label in frame[0]]
    crowds = {n for n, (_, box) in enumerate(labels) if n % 5 == 0 or box[:2] == [0, 0]}
    codes = (CROWD if n in crowds else 0 for n in range(len(labels)))
    write_records(project, [[(*it, next(codes)) for it in frame[0]] for frame in frames])
    (project.folder / "found").mkdir()
    for index, (_, found) in enumerate(frames):
        lines = "".join(kitti_line(*it) for it in found)
        (project.folder / f"found/{index:06}.txt").write_text(lines)

    project.evaluate("--detections", "found", "-r", "scores")
    figures = project.status("scores")[-1]["kpi"]
    _, stats = pycocotools_precision(frames, crowds)
    assert figures["coco_ap50_95"] == pytest.approx(100 * stats[0], abs=0.001)
    assert figures["coco_ap50"] == pytest.approx(100 * stats[1], abs=0.001)


def test_check_counts_ignored_boxes_apart(slim):
    box = [20, 20, 80, 80]
    write_records(slim, [[("disc", box, 0), ("disc", box, CROWD)], [("cone", box, DIFFICULT)]] * 2)
    output = slim.finish(slim.command("check"))
    assert "The training set: 4 images, 2 of them without a box" in output
    assert re.search(r"trained +ignored\ndisc +2 +2 .* 2 +2\ncrate .* 0\ncone +0 +0 .* 2\n", output)


def test_the_best_threshold_gives_its_figures_in_inference(project):
    """Some of an untrained model's own detections serve as labels."""
    # Evaluation clips boxes to the image before NMS, and inference does not. This model's boxes
    # cross the image's edges, so NMS is set to suppress nothing, to keep the two commands in
    # agreement.
    clustering = "{clustering_algorithm: NMS coverage_threshold: 0.001 nms_iou_threshold: 1}"
    for name in CLASSES:
        project.settings |= {
            f"postprocessing_config.target_class_config[{name}].clustering_config": clustering,
            f"evaluation_config.evaluation_box_config[{name}].minimum_width": 1,
            f"evaluation_config.evaluation_box_config[{name}].minimum_height": 1,
        }
    project.settings["augmentation_config.preprocessing.output_image_width"] = 128
    project.settings["augmentation_config.preprocessing.output_image_height"] = 96
    overrides = [f"--set={it}" for it in project.overrides()]
    export = ("export", "-m", TAO_MODEL, "-e", "demo_train.txt", "--input_size", "128x96")
    project.run(*export, "-o", "m.onnx", *overrides)

    def infer(results, *settings):
        images = ("-i", "data/images", "--device", "cpu")
        project.run("inference", "-m", "m.onnx", *images, "-r", results, *settings)
        return sorted((project.folder / results / "labels").iterdir())

    frames = []
    for file in infer("all"):
        found = [(it[0], it[4:8]) for it in map(str.split, file.read_text().splitlines())]
        frames.append(([it for i, it in enumerate(found) if i % 8 in (0, 1, 3)], []))
    write_frames(project, frames)

    output = project.evaluate("-m", "m.onnx", "-r", "best")
    field = re.search(r"set the class's (\w+)\.", output)[1]
    best = project.status("best")[-1]["categorical"]
    handler = "--set=bbox_handler_config.classwise_bbox_handler_config[{}].clustering_config.{}={}"
    infer(
        "kept", *(handler.format(name, field, it) for name, it in best["best_f1_threshold"].items())
    )
    project.evaluate("--detections", "kept/labels", "-r", "kept")
    kept = project.status("kept")[-1]["categorical"]
    assert best["best_f1_precision"] != best["precision"]
    assert kept["precision"] == best["best_f1_precision"]
    assert kept["recall"] == best["best_f1_recall"]


def test_each_class_says_where_it_is_lost(project):
    clustering = "postprocessing_config.target_class_config[{}].clustering_config.{}"
    settings = {
        "evaluation_config.evaluation_box_config[disc].minimum_height": 40,
        clustering.format("crate", "coverage_threshold"): 0.999,
        clustering.format("cone", "dbscan_min_samples"): 50,
    }
    output = project.evaluate("-m", TAO_MODEL, "--use_training_set", settings=settings)
    for diagnosis in (
        r'"disc" .* at the labels: 0 labels and \d+ that .*\n.* high, against minimum_height: 40',
        r'"crate" .* at the candidates: .*\n.* is 0\.\d+, against coverage_threshold: 0.999',
        r'"cone" .* at the clusters: .*\n.* against dbscan_min_samples: 50',
    ):
        assert re.search(diagnosis, output), output


def test_labels_that_cropping_removes_are_not_called_absent(project):
    crop = {"enable_auto_resize": "false", "crop_left": 200, "crop_right": 248, "crop_bottom": 32}
    settings = {f"augmentation_config.preprocessing.{key}": it for key, it in crop.items()}
    output = project.evaluate("-m", TAO_MODEL, "--use_training_set", settings=settings)
    assert output.count("none is left in the network's input") == 3
