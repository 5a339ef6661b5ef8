"""What follows a first model: pre-labels, videos, tiles, new classes and comparisons.

They are in one file so that they share one trained model.
"""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from init_project import files_under
from label_copies import read_kitti, read_records
from PIL import Image
from project import BIN, PATH, read_weights
from pycocotools.coco import COCO


def detect(detector, inputs, results, *flags, model=None, status=0):
    where = ("-m", model or detector.weights, "-i", inputs, "-r", results, "--device=cpu")
    return detector.result("inference", *where, *flags, status=status)


def objects_by_name(result):
    return {Path(image["path"]).name: image["objects"] for image in result["images"]}


def copy_images(detector, folder, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        shutil.copy(detector.images / f"{number:06}.png", folder)
    return folder


def ffmpeg(*arguments):
    program = shutil.which("ffmpeg", path=PATH)
    if not program:
        pytest.skip("no ffmpeg")
    subprocess.run([program, "-v", "error", *map(str, arguments)], check=True, timeout=120)


def make_video(detector, path, *flags, loops=0):
    frames = ("-stream_loop", loops, "-framerate", 10, "-i", detector.images / "%06d.png")
    ffmpeg(*frames, "-c:v", "mpeg4", "-q:v", 2, *flags, path)
    return path


def frames_of(results, name):
    return [
        json.loads(line) for line in (results / f"labels/{name}.jsonl").read_text().splitlines()
    ]


def test_a_tree_or_a_pattern_keeps_its_folders(detector, tmp_path):
    for folder in ("photos", "photos/day", "photos/night/[2]"):
        copy_images(detector, tmp_path / folder, [0, 1])

    def labelled(inputs, results):
        detect(detector, tmp_path / inputs, tmp_path / results)
        labels = tmp_path / results / "labels"
        return sorted(str(path.relative_to(labels)) for path in labels.rglob("*.txt"))

    first = ["000000.txt", "day/000000.txt", "night/[2]/000000.txt"]
    assert labelled("photos/**/*0.png", "deep") == first
    assert labelled("photos/*/*1.png", "shallow") == ["000001.txt"]
    # The second run must not take the first one's pictures for inputs.
    assert len(labelled("photos", "photos/found")) == len(labelled("photos", "photos/found")) == 6
    both = detect(detector, "unused", tmp_path / "both", "-i", *tmp_path.glob("photos/day/*"))
    assert sorted(objects_by_name(both)) == ["000000.png", "000001.png"]
    assert "matches no image" in detect(detector, tmp_path / "*.jpg", tmp_path / "r", status=255)


def test_conf_replaces_every_threshold(detector, tmp_path):
    def confidences(conf):
        found = detect(detector, detector.images / "00000*", tmp_path, "--conf", conf)
        return [it["confidence"] for image in found["images"] for it in image["objects"]]

    every = confidences(0.005)
    assert min(every) < 0.05
    assert confidences(0.3005) == [it for it in every if it > 0.3005] != []
    assert "from 0 to 1" in detect(detector, detector.images, tmp_path, "--conf=25", status=255)


@pytest.mark.parametrize("kind", ["kitti", "yolo", "coco", "voc"])
def test_prelabels_come_back_through_init(detector, tmp_path, kind):
    # The classes get an order that is not alphabetical, and a name that needs escaping.
    names = ["disc", 'No: "cone" <&>', "crate"]
    spec = (detector.folder / "project/inference.txt").read_text()
    spec = spec.replace('  target_classes: "disc"\n', "")
    spec = spec.replace("  target_classes:", '  target_classes: "disc"\n  target_classes:', 1)
    (tmp_path / "spec.txt").write_text(spec)
    renaming = (
        f"bbox_handler_config.classwise_bbox_handler_config[cone].output_map={json.dumps(names[1])}"
    )
    flags = ("--format", kind, "-e", tmp_path / "spec.txt", "--set", renaming)
    found = objects_by_name(detect(detector, detector.images, tmp_path / "pre", *flags))

    project = tmp_path / "project"
    read = detector.result("init", "--data", tmp_path / "pre", "-o", project, "--from_scratch")
    assert (read["format"], read["left_out"]) == (kind, {})
    assert [it["name"] for it in read["classes"]] == names
    records = {}
    for fold in project.glob("records/data-fold-*"):
        records |= read_records(fold)
    assert len(records) == len(found)
    for image, boxes in records.items():
        expected = found[image]
        assert [box[0] for box in boxes] == [
            it["class"].lower().replace(" ", "") for it in expected
        ]
        assert np.allclose([box[1:] for box in boxes], [it["box"] for it in expected], atol=0.02)
    if kind == "coco":
        coco = COCO(tmp_path / "pre/annotations.json")
        assert {it["id"]: it["name"] for it in coco.cats.values()} == dict(enumerate(names, 1))
        assert len(coco.anns) == sum(map(len, found.values()))


def test_prelabels_keep_coco_ids_and_spare_edits(detector, tmp_path):
    photos = copy_images(detector, tmp_path / "photos", range(10))
    detect(detector, photos, tmp_path / "pre", "--format=coco")
    file = tmp_path / "pre/annotations.json"
    coco = json.loads(file.read_text())
    for entries, key in ((coco["categories"], "id"), (coco["annotations"], "category_id")):
        for entry in entries:
            entry[key] = {1: 7, 2: 0, 3: 90}[entry[key]]
    file.write_text(json.dumps(coco))
    detect(detector, photos, tmp_path / "pre", "--format=coco")
    assert json.loads(file.read_text()) == coco

    detector.run(
        "init", "--data", tmp_path / "pre", "-o", tmp_path / "p", "--from", detector.weights
    )
    detector.run(
        "train",
        "-e",
        tmp_path / "p/train.txt",
        "-r",
        tmp_path / "run",
        "--epochs=1",
        "--device=cpu",
    )
    detect(
        detector,
        photos,
        tmp_path / "again",
        "--format=coco",
        model=detector.model(tmp_path / "run"),
    )
    categories = json.loads((tmp_path / "again/annotations.json").read_text())["categories"]
    assert {it["name"]: it["id"] for it in categories} == {"cone": 7, "crate": 0, "disc": 90}


def test_prelabels_never_replace_a_users_labels(detector, tmp_path):
    shutil.copytree(detector.folder / "data", tmp_path / "data")
    before = files_under(tmp_path / "data/labels")
    error = detect(
        detector, tmp_path / "data/images", tmp_path / "data", "--format=yolo", status=255
    )
    assert "000000.txt would be replaced" in error
    assert files_under(tmp_path / "data/labels") == before


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_a_second_batch_never_spoils_the_first(detector, tmp_path, kind):
    first, pre = copy_images(detector, tmp_path / "first", [0, 1]), tmp_path / "pre"
    detect(detector, first, pre, "--format", kind)
    before = files_under(pre / "images")

    def refusal(inputs, *flags):
        return detect(detector, inputs, pre, *flags, status=255)

    assert "another --format" in refusal(first) and "another" in refusal(first, "--format=voc")
    renaming = "--set=bbox_handler_config.classwise_bbox_handler_config[cone].output_map=hat"
    assert "other classes" in refusal(first, "--format", kind, renaming)
    for name in ("000000.png", "000000.jpg"):
        with Image.open(detector.images / "000002.png") as image:
            image.save(tmp_path / name)
        assert "another image of this name" in refusal(tmp_path / name, "--format", kind)
    second = copy_images(detector, tmp_path / "second", [2])
    if kind == "coco":
        assert "labels other images" in refusal(second, "--format=coco")
    assert files_under(pre / "images") == before

    copy_images(detector, first, [2])
    detect(detector, first if kind == "coco" else second, pre, "--format", kind)
    assert len(files_under(pre / "images")) == 3


def test_prelabels_join_the_labels_beside_them(detector, tmp_path):
    for name, numbers in (("old", range(10)), ("new", range(10, 30))):
        copy_images(detector, tmp_path / name / "images", numbers)
        detect(detector, tmp_path / name, tmp_path / "all" / name, "--format=yolo")
    assert (tmp_path / "all/new/images/000010.png").exists()  # and not under images/images
    (tmp_path / "all/old/data.yaml").unlink()
    flags = ("--data", tmp_path / "all", "-o", tmp_path / "p", "--from_scratch")
    assert detector.result("init", *flags)["left_out"] == {}
    assert sum(len(read_records(fold)) for fold in tmp_path.glob("p/records/data-fold-*")) == 30

    (tmp_path / "all/old/classes.txt").unlink()
    scoring = ("evaluate", "-m", detector.weights, "--data", tmp_path / "all/old")
    assert "add a classes.txt" in detector.result(*scoring, status=255)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("-a: b.mp4", ()),
        ("slow.mp4", ("-vf", "setpts=5*PTS", "-r", 2)),
        (
            "uneven.mkv",
            ("-vf", "setpts=N*N/100/TB+N/10/TB,scale=127:95", "-fps_mode", "passthrough"),
        ),
    ],
)
def test_a_video_gives_the_boxes_of_its_frames(detector, tmp_path, name, flags):
    video = make_video(detector, tmp_path / name, *flags)
    (tmp_path / "frames").mkdir()
    ffmpeg(
        "-i", video, "-fps_mode", "passthrough", "-pix_fmt", "rgb24", tmp_path / "frames/%03d.png"
    )
    expected = list(objects_by_name(detect(detector, tmp_path / "frames", tmp_path / "a")).values())
    assert detect(detector, video, tmp_path / "b")["videos"][0]["frames"] == len(expected) == 60
    assert [frame["objects"] for frame in frames_of(tmp_path / "b", video.stem)] == expected
    assert sum(map(len, expected)) > 60
    annotated = cv2.VideoCapture(str(tmp_path / f"b/videos_annotated/{video.stem}.mp4"))
    assert annotated.get(cv2.CAP_PROP_FRAME_COUNT) == 60


def test_a_phones_video_is_seen_upright(detector, tmp_path):
    plain = make_video(detector, tmp_path / "plain.mp4", "-frames:v", 4)
    ffmpeg("-display_rotation", 90, "-i", plain, "-c", "copy", tmp_path / "turned.mp4")
    ffmpeg("-i", tmp_path / "turned.mp4", "-pix_fmt", "rgb24", tmp_path / "%d.png")
    found = detect(detector, tmp_path / "*", tmp_path / "r")
    assert [it["objects"] for it in frames_of(tmp_path / "r", "turned")] == list(
        objects_by_name(found).values()
    )


def test_an_annotated_video_plays_like_its_source(detector, tmp_path):
    wide = make_video(detector, tmp_path / "wide.mp4", "-vf", "setsar=2")
    ffmpeg("-i", wide, "-c", "copy", tmp_path / "a.avi")
    detect(detector, tmp_path / "a.avi", tmp_path / "r")
    played = cv2.VideoCapture(str(tmp_path / "r/videos_annotated/a.mp4"))
    facts = (cv2.CAP_PROP_FPS, cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN)
    assert [played.get(fact) for fact in facts] == [10, 2, 1]
    source = cv2.VideoCapture(str(wide)).read()[1]
    assert np.median(cv2.absdiff(played.read()[1], source)) <= 3


@pytest.mark.parametrize(("name", "flags"), [("a.mkv", ()), ("a.mp4", ("-movflags", "faststart"))])
def test_a_damaged_video_keeps_the_frames_before(detector, tmp_path, name, flags):
    video = make_video(detector, tmp_path / name, *flags)
    detect(detector, video, tmp_path / "whole")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    error = detect(detector, video, tmp_path / "cut", status=255)
    kept = frames_of(tmp_path / "cut", "a")
    assert f"{name}: the video is damaged" in error and f"{len(kept)} frames are kept" in error
    assert len(kept) > 20
    assert [it["objects"] for it in kept] == [
        it["objects"] for it in frames_of(tmp_path / "whole", "a")[: len(kept)]
    ]
    assert cv2.VideoCapture(str(tmp_path / "cut/videos_annotated/a.mp4")).get(
        cv2.CAP_PROP_FRAME_COUNT
    ) == len(kept)

    video.write_text("no video")
    assert "not a video" in detect(detector, video, tmp_path / "none", status=255)


def test_ctrl_c_leaves_a_video_that_plays(detector, tmp_path):
    video = make_video(detector, tmp_path / "short.mp4")
    ffmpeg("-stream_loop", 200, "-i", video, "-c", "copy", tmp_path / "long.mp4")
    command = [
        BIN / "detectnet_v2",
        "inference",
        "-m",
        detector.weights,
        "-i",
        tmp_path / "long.mp4",
        "-r",
        tmp_path / "r",
    ]
    with detector.spawn(command, start_new_session=True) as process:
        while not any(path.stat().st_size for path in tmp_path.glob("r/labels/.*")):
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT
    played = cv2.VideoCapture(str(tmp_path / "r/videos_annotated/long.mp4"))
    assert (
        0 < played.get(cv2.CAP_PROP_FRAME_COUNT) == len(frames_of(tmp_path / "r", "long")) < 12_000
    )


def make_sheets(detector, folder, size, gap):
    """Pastes the frames onto images of this size, 12 to each, `gap` pixels apart."""
    frames = list(read_kitti(detector.folder / "data").items())
    for number in range(5):
        sheet, lines = Image.new("RGB", size), ""
        for place, (image, boxes) in enumerate(frames[12 * number :][:12]):
            x, y = place % 4 * (128 + gap), place // 4 * (96 + gap)
            with Image.open(image) as opened:
                sheet.paste(opened, (x, y))
            for name, x1, y1, x2, y2 in boxes:
                lines += f"{name} 0 0 0 {x1 + x} {y1 + y} {x2 + x} {y2 + y} 0 0 0 0 0 0 0\n"
        split = folder / ("val" if number == 0 else "train")
        split.mkdir(parents=True, exist_ok=True)
        sheet.save(split / f"{number}.jpg", quality=95)
        (split / f"{number}.txt").write_text(lines)
    return folder


def test_tiles_find_what_shrinking_loses(detector, tmp_path):
    sheets = make_sheets(detector, tmp_path / "sheets", (512, 288), gap=0) / "train"

    def ap50(*flags):
        return detector.result("evaluate", "--data", sheets, "--device=cpu", *flags)["ap50"]

    tiled = ap50("-m", detector.weights, "--tile")
    assert ap50("-m", detector.weights) < 30 and tiled > 75
    detect(detector, sheets, tmp_path / "r", "--tile", "--conf=0.01")
    from_files = ap50("-e", "project/train.txt", "--detections", tmp_path / "r/labels", "--tile")
    assert from_files == pytest.approx(tiled, abs=1)


def doubled(folder, copy):
    """Copies images and their KITTI labels into one folder, at twice the size."""
    copy.mkdir()
    for file in folder.rglob("*.*"):
        if file.suffix == ".txt":
            rows = [line.split() for line in file.read_text().splitlines()]
            rows = [[*it[:4], *(str(2 * float(x)) for x in it[4:8]), *it[8:]] for it in rows]
            (copy / file.name).write_text("".join(" ".join(row) + "\n" for row in rows))
        else:
            with Image.open(file) as image:
                image.resize((2 * image.width, 2 * image.height)).save(copy / file.name)
    return copy


def test_tiles_are_shrunk_as_the_training_frames_were(detector, tmp_path):
    frames = doubled(detector.folder / "data", tmp_path / "frames")
    detector.run("init", "--data", frames, "-o", tmp_path / "p", "--from", detector.weights)
    flags = ("-r", tmp_path / "run", "--size=128x96", "--epochs=1", "--device=cpu")
    model = detector.result("train", "-e", tmp_path / "p/train.txt", *flags)["model"]
    small = make_sheets(detector, tmp_path / "small", (512, 288), gap=0) / "train"
    sheets = doubled(small, tmp_path / "sheets")
    scoring = ("evaluate", "-m", model, "--data", sheets, "--tile", "--device=cpu")
    assert detector.result(*scoring)["ap50"] > 75


def test_init_trains_on_crops_if_objects_would_be_lost(detector, tmp_path):
    sheets = make_sheets(detector, tmp_path / "sheets", (9000, 6000), gap=900)
    chosen = detector.result(
        "init", "--data", sheets, "-o", tmp_path / "p", "--from", detector.weights
    )
    assert (chosen["tiles"], chosen["width"], chosen["height"]) == (True, 512, 512)


def test_a_model_trained_on_crops_tiles_by_default(detector, tmp_path):
    sheets = make_sheets(detector, tmp_path / "sheets", (512, 288), gap=0)
    detector.run("init", "--data", sheets, "-o", tmp_path / "p", "--from", detector.weights)
    train = (
        "train",
        "-e",
        tmp_path / "p/train.txt",
        "--device=cpu",
        "--size=128x96",
        "--epochs=12",
        "--set=extensions.tiles=true",
    )
    assert "remove enable_auto_resize" in detector.result(*train, "-r", tmp_path / "no", status=255)
    whole = "--set=augmentation_config.preprocessing.enable_auto_resize=false"
    run = detector.result(*train, whole, "-r", tmp_path / "run", "-np", "2", "--batch=2")
    assert run["epochs"][-1]["map"] > 75
    scores = detector.result("evaluate", "-m", run["model"], "--device=cpu")
    assert scores["map"] == pytest.approx(run["epochs"][-1]["map"], abs=0.01)
    found = [
        detect(detector, sheets / "val", tmp_path / "r", *flags, model=run["model"])["images"]
        for flags in ((), ("--tile",))
    ]
    assert found[0] == found[1]
    export = detector.result(
        "export", "-m", run["model"], "-o", tmp_path / "a.onnx", "--gen_ds_config"
    )
    assert (export["width"], export["height"]) == (512, 288)


def test_classes_keep_their_heads_by_name(detector, tmp_path):
    # cone goes, and half of the crates become the new classes "box" and "tin".
    shutil.copytree(detector.folder / "data", tmp_path / "data")
    for number, file in enumerate(sorted((tmp_path / "data/labels").iterdir())):
        lines = [
            it for it in file.read_text().splitlines(keepends=True) if not it.startswith("cone")
        ]
        file.write_text(
            "".join(lines).replace("crate", ["crate", "box", "crate", "tin"][number % 4])
        )
    detector.run(
        "init", "--data", tmp_path / "data", "-o", tmp_path / "p", "--from", detector.weights
    )
    log = detector.run(
        "train",
        "-e",
        tmp_path / "p/train.txt",
        "-r",
        tmp_path / "run",
        "--epochs=1",
        "--device=cpu",
    )
    assert "2 of the model's 3 classes keep their heads, and these start anew: box, tin" in log
    assert "fine_tuning: true" in (tmp_path / "p/train.txt").read_text()

    old, new = read_weights(detector.weights), read_weights(tmp_path / "run/model.epoch-0.hdf5")
    for name, values in old.items():
        if name.startswith("output_"):
            before = values.reshape(*values.shape[:-1], 3, -1)
            after = new[name].reshape(*values.shape[:-1], 4, -1)
            assert np.array_equal(after[..., 1:3, :], before[..., 1:3, :]), name
            if "bbox" in name:
                assert np.allclose(after[..., 0, :], before.mean(axis=-2), atol=1e-6)
        else:
            assert np.array_equal(new[name], values), name


def test_no_frame_that_a_model_has_learnt_scores_it(detector, tmp_path):
    trained = set(read_records(detector.folder / "project/records/data-fold-001-of-002"))
    shutil.copytree(detector.folder / "data", tmp_path / "data")
    for file in tmp_path.glob("data/*/00000*"):
        file.unlink()  # this changes the draw
    detector.run(
        "init", "--data", tmp_path / "data", "-o", tmp_path / "p", "--from", detector.weights
    )
    validated = set(read_records(tmp_path / "p/records/data-fold-000-of-002"))
    assert validated and not validated & trained

    own, given = (
        detector.result("evaluate", "-m", detector.weights, "--device=cpu", *flags)
        for flags in ((), ("--data", "data"))
    )
    assert own["map"] == pytest.approx(given["map"], abs=0.01) and own["map"] > 80
    assert own["confusion"] == given["confusion"]


def test_compare_lists_scores_and_the_settings_that_differ(detector, tmp_path):
    other = tmp_path / "<b>&"
    detector.run(
        "train",
        "-e",
        "project/train.txt",
        "-r",
        other,
        "--epochs=1",
        "--batch=8",
        "--size=64x32",
        "--device=cpu",
    )
    page = tmp_path / "page.html"
    first, second = detector.result("compare", "project/run", other, "-o", page)["runs"]
    assert second["settings"] == {
        "augmentation_config.preprocessing.output_image_height": "32",
        "augmentation_config.preprocessing.output_image_width": "64",
        "training_config.batch_size_per_gpu": "8",
        "training_config.num_epochs": "1",
    }
    assert first["map"] == first["epochs"][-1]["map"] > second["map"]
    assert first["gflop"] == pytest.approx(6 * second["gflop"])
    assert page.read_text().count('<g class="run1">') == 5
    assert "&lt;b&gt;&amp;" in page.read_text() and "<b>&" not in page.read_text()
    page.write_text("mine")
    assert "would be replaced" in detector.result("compare", other, "-o", page, status=255)
    assert "train's -r" in detector.result("compare", "project", status=255)
