"""The check command on the demo's data, whose labels the tests count for themselves."""

import re
import shlex
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from project import BIN, ROOT, SLIM

INPUT = "augmentation_config.preprocessing"
CLASSES = ["disc", "crate", "cone"]
UNSCALED = {
    f"{INPUT}.enable_auto_resize": "false",
    f"{INPUT}.output_image_width": 128,
    f"{INPUT}.output_image_height": 96,
}
INFERENCE = ("check", "-e", ROOT / "specs/kitti_inference.txt", "--device", "cpu")


def check(project, *arguments, settings=None, status=0):
    """Runs check, asserts that it writes nothing but pictures, and returns its output."""
    before = set(project.folder.rglob("*"))
    output = project.finish(project.command("check", *arguments, settings=settings), status)
    assert "--pictures" in arguments or set(project.folder.rglob("*")) == before
    return output


def table(output, title):
    """Parses the table under `title` into a map from heading to class to count."""
    head, *rows = output.partition(title)[2].partition("\n\n")[0].splitlines()[1:]
    rows = [row.split() for row in rows]
    headings = re.split(r"  +", head)
    return {it: {row[0]: int(row[i]) for row in rows} for i, it in enumerate(headings) if i > 0}


def labels(project, frames):
    """Returns each box's frame, class and corners."""
    return [
        (frame, name, *map(float, fields[3:7]))
        for frame in frames
        for line in (project.folder / f"data/labels/{frame:06}.txt").read_text().splitlines()
        for name, *fields in [line.split()]
    ]


def by_class(boxes):
    counts = Counter(box[1] for box in boxes)
    return {name: counts[name] for name in CLASSES}


def test_the_demo_passes_without_a_warning_and_suggests_its_training(project):
    project.settings = {"random_seed": 1}
    output = check(project, "--use_amp")
    assert [line for line in output.splitlines() if "WARNING" in line and "bf16" not in line] == []
    assert "4926543 parameters, none pretrained" in output
    assert re.search(r"Planned memory: \d+ MiB", output)
    suggestion = shlex.split(re.search(r"Next, to train: detectnet_v2 (.*)", output)[1])
    assert suggestion[:3] + suggestion[-2:] == [
        "train",
        "-e",
        "demo_train.txt",
        "--set",
        "random_seed=1",
    ]

    for title, frames in (
        ("The training set: 16", range(4, 20)),
        ("The validation set: 4", range(4)),
    ):
        boxes = labels(project, frames)
        assert table(output, title)["boxes"] == by_class(boxes)
        assert table(output, title)["images"] == by_class({box[:2] for box in boxes})
    assert table(output, "The validation set")["findable"] == by_class(labels(project, range(4)))


def test_each_lost_box_is_put_down_to_its_cause(slim):
    # Each cause loses a different number of boxes in a frame: 1 lies outside the image, 2 are
    # cropped away, 3 are too small, and 5 coincide and so hide each other.
    odd = ["500 10 540 40", *["100 10 120 40"] * 2, *["10 50 13 90"] * 3, *["10 10 40 40"] * 5]
    for frame in range(20):
        path = slim.folder / f"data/labels/{frame:06}.txt"
        path.write_text("".join(f"crate 0 0 0 {box} 0 0 0 0 0 0 0\n" for box in odd))
    path.write_text("barrel 0 0 0 10 10 40 40 0 0 0 0 0 0 0\n")
    slim.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/odd")
    settings = {
        **UNSCALED,
        "dataset_config.data_sources[0].tfrecords_path": "records/odd*",
        f"{INPUT}.output_image_width": 96,
        f"{INPUT}.min_bbox_width": 4,
        "evaluation_config.evaluation_box_config[crate].minimum_height": 31,
    }
    output = check(slim, settings=settings)

    def crates(title):
        return [column["crate"] for column in table(output, title).values()]

    # Both tables start with the columns images, boxes, outside, cropped and too small. The
    # remaining columns differ between training and validation.
    assert crates("The training set: 16 images, 1 of them without") == [15, 165, 15, 30, 45, 60, 15]
    assert crates("The validation set") == [4, 44, 4, 8, 12, 20, 0, 0]
    assert '"barrel" in the training set (1 box) counts as background' in output
    assert '60 of 75 training boxes of "crate" (80%) get no cell of the 6x6 grid' in output


def test_one_run_reports_every_fault_of_the_images_and_the_model(project):
    images = project.folder / "data/images"
    for frame in (0, 1, 2, 3, 7):
        (images / f"{frame:06}.png").unlink()
    whole = (images / "000010.png").read_bytes()
    (images / "000010.png").write_bytes(whole[:200] + bytes(200) + whole[400:])
    Image.new("RGB", (64, 48)).save(images / "000011.png")
    settings = {"model_config.pretrained_model_file": "absent.hdf5"}
    output = check(project, "--pictures", "seen", settings=settings, status=255)
    error = output.partition("[ERROR]")[2]
    assert all(f"data/images/{frame:06}.png\n" in error for frame in (0, 1, 2, 3, 7))
    assert "000010.png: the image is cut short or damaged" in error
    assert "000011.png: the image is 64x48, but its record says 128x96" in error
    assert "absent.hdf5: cannot read" in error
    assert "The validation set: 4 images" in output
    assert len(list((project.folder / "seen").glob("*.png"))) == 13


def test_a_batch_that_training_would_refuse_fails(slim):
    huge = {
        "training_config.batch_size_per_gpu": 1000,
        f"{INPUT}.output_image_width": 4096,
        f"{INPUT}.output_image_height": 512,
    }
    assert (
        "a batch of 1000 at 4096x512 needs"
        in check(slim, settings=huge, status=255).partition("[ERROR]")[2]
    )


@pytest.mark.parametrize("channels", [1, 3])
def test_pictures_show_the_augmented_image_and_its_targets(project, channels):
    mirror = "{hflip_probability: 1 zoom_min: 1 zoom_max: 1}"
    settings = {
        **UNSCALED,
        f"{INPUT}.output_image_channel": channels,
        "augmentation_config.color_augmentation": "{}",
        "augmentation_config.spatial_augmentation": mirror,
    }
    output = check(project, "--pictures", "a b/seen", "--num_pictures", 3, settings=settings)
    drawn = re.findall(r"Drew (.*) from (data/images/(\d+).png)", output)
    assert len(drawn) == len(list((project.folder / "a b/seen").glob("*.png"))) == 3
    for picture, source, frame in drawn:
        got = np.array(Image.open(project.folder / picture), int)[2::5, 2::5][:, ::-1]
        want = Image.open(project.folder / source).convert("L" if channels == 1 else "RGB")
        is_marked = np.abs(got - np.atleast_3d(want)).max(axis=2) > 2
        near_a_box = np.zeros_like(is_marked)
        for _, _, *corners in labels(project, [int(frame)]):
            x1, y1, x2, y2 = map(int, corners)
            assert is_marked[(y1 + y2) // 2, (x1 + x2) // 2]
            near_a_box[max(y1 - 24, 0) : y2 + 24, max(x1 - 24, 0) : x2 + 24] = True
        assert not is_marked[~near_a_box].any()
        assert not is_marked.all()


def test_a_conversion_is_played_without_writing(project):
    shutil.rmtree(project.folder / "records")
    before = set(project.folder.rglob("*"))
    fold = table(project.run("check", "-e", "demo_convert.txt"), "Fold 1: 16 images")
    boxes = labels(project, range(4, 20))
    assert fold["boxes"] == by_class(boxes)
    widths = sorted(x2 - x1 for _, name, x1, _, x2, _ in boxes if name == "cone")
    assert fold["median w"]["cone"] == widths[len(widths) // 2]
    assert set(project.folder.rglob("*")) == before

    (project.folder / "data/labels/000003.txt").write_text("crate 40 30 120 90\n")
    (project.folder / "data/labels/000009.txt").unlink()
    output = project.run("check", "-e", "demo_convert.txt", status=255)
    assert "000003.txt:1: 5 fields found" in output
    assert "000009.png: there is no label file" in output


def test_an_inference_spec_is_played_against_its_model_and_images(project, trained):
    model = SLIM["model_config.pretrained_model_file"]
    output = project.run(*INFERENCE, "-m", model, "-i", "data/images")
    assert "into 78x24 cells, and will report car, cyclist, pedestrian" in output
    assert re.search(r"A batch of \d+ needs \d+ MiB", output)
    assert "Decoding 20 images" in output

    (project.folder / "data/images/000005.png").write_text("hello")
    inferencer = (
        "{target_classes: [cone, crate, disc] image_width: 32 image_height: 48 image_channels: 1 "
        "batch_size: 1}"
    )
    handlers = "{classwise_bbox_handler_config {key: default}}"
    settings = (f"--set=inferencer_config={inferencer}", f"--set=bbox_handler_config={handlers}")
    output = project.run(
        *INFERENCE, "-m", trained.model, "-i", "data/images", *settings, status=255
    )
    assert "are image_width and image_height swapped?" in output
    assert "image_channels is 1" in output
    assert "000005.png: " in output


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["demo_convert.txt", "--pictures", "seen"], 255),
        (["demo_train.txt", "-m", "model.hdf5"], 255),
        (["demo_train.txt", "--pictures", "seen", "--spec_only"], 2),
        (["demo_train.txt", "--num_pictures", "2"], 2),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(template, arguments, status):
    assert arguments[1] in template.run("check", "-e", *arguments, status=status)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (b"#" * (64 << 20), "4 MiB"),
        (b"{" * (4 << 20), "64 levels"),
        (b"\xe9\n" * ((2 << 20) - 70) + b"a{" * 70, "64 levels"),
    ],
    ids=["size", "depth", "depth after junk"],
)
def test_a_spec_past_a_limit_is_refused_within_1_gb(project, text, limit):
    (project.folder / "huge.txt").write_bytes(text)
    limited = ["prlimit", f"--data={10**9}", BIN / "detectnet_v2"]
    assert f"limit of {limit}" in project.finish([*limited, "check", "-e", "huge.txt"], status=255)
