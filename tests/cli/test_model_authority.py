"""Every command scales and orients images as training did, and uses the model's class names."""

import re
import shutil

import cv2
import numpy as np
import pytest
from exports import run_onnx
from init_project import HANDLERS, MODEL, files_under, sets
from PIL import Image, ImageOps
from project import read_weights, without_error_tables

SIZE = "--set=inferencer_config.image_{}={}"
EXIF_ORIENTATION = 0x112


def at_size(width, height):
    return SIZE.format("width", width), SIZE.format("height", height)


def cost(output):
    return re.findall(r"Validation cost: (\S+)", output)[-1]


def swap_classes(project, spec):
    project.edit(spec, r'"(cone|disc)"', lambda name: '"disc"' if name[1] == "cone" else '"cone"')


def test_the_trained_size_outranks_the_specs_but_not_a_set(fresh):
    trained = fresh.train("-r", "run", *sets(output_image_width=96, output_image_height=32))
    assert fresh.detect() == fresh.detect(*at_size(96, 32)) != fresh.detect(*at_size(128, 96))
    assert cost(fresh.evaluate("-m", MODEL)) == cost(trained)
    assert cost(fresh.evaluate("-m", MODEL, *sets(output_image_width=64))) != cost(trained)
    config = fresh.export("a.onnx", *sets(output_image_width=160))
    assert config["property"]["infer-dims"] == "3;32;160"


def test_classes_are_matched_by_name(finished):
    def table(output):
        rows = re.findall(r"^  (\w+ +\d.*)", without_error_tables(output), re.MULTILINE)
        return sorted(rows), cost(output)

    def in_any_order(found):
        return {image: sorted(lines) for image, lines in found.items()}

    scores, found = table(finished.evaluate("-m", MODEL)), in_any_order(finished.detect())
    finished.export("a/m.onnx")
    for spec in ("train", "inference"):
        swap_classes(finished, spec)
    assert table(finished.evaluate("-m", MODEL)) == scores
    assert in_any_order(finished.detect()) == found

    finished.export("b/m.onnx", "-e", "project/train.txt")
    assert (finished / "b/labels.txt").read_text().split() == ["disc", "crate", "cone"]
    image = np.random.default_rng(0).random((1, 3, 48, 64), np.float32)
    first, second = (run_onnx(finished / name / "m.onnx", image) for name in "ab")
    np.testing.assert_allclose(second[0], first[0][:, ::-1], atol=1e-6)
    np.testing.assert_allclose(second[1][:, :4], first[1][:, 8:], atol=1e-5)

    finished.train("-r", "again", "--set=model_config.pretrained_model_file=" + MODEL)
    biases = [
        read_weights(finished / model)["output_cov/bias:0"]
        for model in (MODEL, "again/model.epoch-0.hdf5")
    ]
    assert list(biases[1]) == list(biases[0][::-1])


def test_a_class_that_the_model_lacks_is_refused(finished):
    finished.edit("inference", "cone", "pylon")
    command = ("inference", "-e", "project/inference.txt", "-m", MODEL, "-i", "data/images")
    assert 'not trained for "pylon"' in finished.run(*command, "-r", "found", status=255)


def save_turned(upright, path, orientation):
    """Saves `upright` with an EXIF orientation, and returns the image that viewers show."""
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = orientation
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    upright.transpose(Image.Transpose(undo)).save(path, exif=exif, quality=100, subsampling=0)
    return ImageOps.exif_transpose(Image.open(path))


def test_photos_are_upright_in_inference_and_in_training(finished):
    (finished / "shown").mkdir()
    for index, image in enumerate(sorted((finished / "data/images").iterdir())):
        shown = save_turned(Image.open(image), image.with_suffix(".jpg"), 2 + index % 7)
        shown.save(finished / "shown" / image.name)
        image.unlink()
    assert finished.detect(into="turned") == finished.detect(images="shown")
    assert Image.open(finished / "turned/images_annotated/000004.jpg").size == (128, 96)

    finished.convert()
    finished.train("-r", "turned_run")
    shutil.rmtree(finished / "data/images")
    (finished / "shown").rename(finished / "data/images")
    finished.convert()
    finished.train("-r", "shown_run")
    assert finished.model("turned_run").read_bytes() == finished.model("shown_run").read_bytes()


def test_a_model_trained_on_crops_sees_whole_frames_at_their_own_scale(fresh):
    # Without resizing, training sees 64x48 crops of the 128x96 frames.
    fresh.train("-r", "run", *sets(enable_auto_resize="false"))
    padded = fresh / "padded"
    padded.mkdir()
    ImageOps.expand(Image.open(fresh / "data/images/000000.png"), (0, 0, 0, 16)).save(
        padded / "0.png"
    )
    want = fresh.detect(*at_size(128, 112), images=padded)["0"]
    got = fresh.detect()["000000"]
    assert got and [line[4:7] for line in got] == [
        line[4:7] for line in want if float(line[4]) < 128 and float(line[5]) < 96
    ]
    config = fresh.export("a.onnx")["property"]
    assert (config["infer-dims"], config["maintain-aspect-ratio"]) == ("3;96;128", "1")
    fresh.run("export", "-m", MODEL, "-o", "at_the_size_of_the_crops.onnx")
    assert fresh.detect(model="a.onnx").keys() == fresh.detect().keys()


@pytest.mark.parametrize(
    ("fields", "content"),
    [
        ({}, (128, 96)),
        ({"output_image_min": 48, "output_image_max": 160}, (64, 48)),
        ({"scale_width": 0.5, "scale_height": 0.5}, (64, 48)),
    ],
)
def test_a_model_trained_on_padded_frames_sees_them_padded(fresh, fields, content):
    wide = sets(enable_auto_resize="false", output_image_width=160, output_image_height=96)
    fresh.train("-r", "run", *wide, *sets(**fields))
    canvas = Image.new("RGB", (160, 96))
    frame = np.asarray(Image.open(fresh / "data/images/000000.png"))
    canvas.paste(Image.fromarray(cv2.resize(frame, content, interpolation=cv2.INTER_LINEAR_EXACT)))
    canvas.save(fresh / "0.png")

    def inside(lines, scale):
        rows = np.float64([[*line[4:6], line[15]] for line in lines]) * [scale, scale, 1]
        return rows[(rows[:, :2] < (128, 96)).all(axis=1)]

    want = inside(fresh.detect(*at_size(160, 96), images="0.png")["0"], 128 / content[0])
    assert len(want)
    np.testing.assert_allclose(inside(fresh.detect()["000000"], 1), want, atol=0.01)
    assert fresh.export("a.onnx")["property"]["infer-dims"] == "3;{1};{0}".format(*content)


def test_a_threshold_from_set_acts_on_the_boxes_and_in_the_config(finished):
    everything = finished.detect()
    threshold = "clustering_config.nms_confidence_threshold=0.9999"
    assert finished.detect(f"--set={HANDLERS}[disc].{threshold}") == {
        image: [line for line in lines if line[0] != "disc" or line[15] == "1.000"]
        for image, lines in everything.items()
    }
    config = finished.export(
        "a.onnx", f"--set=postprocessing_config.target_class_config[disc].{threshold}"
    )
    unset = finished.export("b.onnx")
    assert [config[f"class-attrs-{c}"] == unset[f"class-attrs-{c}"] for c in range(3)] == [
        True,
        True,
        False,
    ]
    assert config["class-attrs-2"]["pre-cluster-threshold"] == "0.9999"


@pytest.mark.parametrize(
    ("task", "field"),
    [
        ("inference", f"{HANDLERS}[disc].clustering_config.dbscan_confidence_threshold=0.5"),
        ("inference", f"{HANDLERS}[dsic].clustering_config.nms_confidence_threshold=0.5"),
        ("inference", f"{HANDLERS}[default].clustering_config.nms_confidence_threshold=0.5"),
        ("inference", "inferencer_config.stride=8"),
        (
            "export",
            "postprocessing_config.target_class_config[disc].clustering_config.dbscan_eps=0.2",
        ),
        ("train", "augmentation_config.spatial_augmentation.zoom_max=2"),
        ("train", "training_config.learning_rate.soft_start_annealing_schedule.annealing=0.9"),
        ("train", "cost_function_config.target_classes[1].coverage_foreground_weight=0.1"),
    ],
)
def test_a_set_that_cannot_act_is_refused(finished, task, field):
    arguments = {
        "inference": ("-m", MODEL, "-i", "data/images", "-r", "out"),
        "export": ("-m", MODEL, "-o", "out/a.onnx", "--gen_ds_config"),
        "train": ("-e", "project/train.txt", "-r", "out"),
    }[task]
    output = finished.run(task, *arguments, f"--set={field}", status=255)
    assert re.search(r"--set \S+: .*(has no effect|would misplace)", output)


def test_a_picture_that_cannot_be_read_is_named(finished):
    Image.new("RGB", (8, 8)).save(finished / "data/images/scan.gif")
    output = finished.run("inference", "-m", MODEL, "-i", "data/images", "-r", "out", status=255)
    assert "scan.gif" in output


def test_an_export_holds_its_cache_but_no_photo_and_no_path(finished):
    config = finished.export("out/a.onnx", "--data_type=int8", "--batches=1", "--batch_size=2")
    cache = finished / "out" / config["property"]["int8-calib-file"]
    assert cache.parent == finished / "out"
    assert cache.read_bytes() == (finished / "cal.bin").read_bytes()
    for path, content in files_under(finished / "out").items():
        for private in (str(finished.folder), "resnet18_pruned.hdf5"):
            assert private.encode() not in content, path

    shutil.rmtree(finished / "data")
    finished.export("without_data/a.onnx")
    for name in ("input.png", "input.bin"):
        with_data = (finished / "out/a_sample" / name).read_bytes()
        assert with_data == (finished / "without_data/a_sample" / name).read_bytes()
