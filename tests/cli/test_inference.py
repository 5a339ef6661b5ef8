import json
import shlex
import shutil
import signal

import numpy as np
import pytest
from PIL import Image
from project import BIN, ROOT, SLIM, read_until

KERAS = ROOT / "tests/data/vectors/keras"
CLASSES = ["car", "cyclist", "pedestrian"]

# This spec's NMS suppresses nothing, so each cell above the threshold gives a label line.
SPEC = """
inferencer_config {
  target_classes: ["car", "cyclist", "pedestrian"]
  image_width: 160 image_height: 96 image_channels: 3 batch_size: 2
  tlt_config { model: "model.hdf5" }
}
bbox_handler_config {
  kitti_dump: true
  overlay_linewidth: 2
  classwise_bbox_handler_config { key: "default" value {
    bbox_color { R: 250 G: 1 B: 2 }
    clustering_config { clustering_algorithm: NMS coverage_threshold: 0.9 nms_iou_threshold: 1 }
  } }
}
"""
EVERY_CELL = "{ clustering_config { clustering_algorithm: NMS nms_iou_threshold: 1 "
EVERY_CELL += "nms_confidence_threshold: 1e-9 } }"
HANDLERS = "bbox_handler_config.classwise_bbox_handler_config"


@pytest.fixture
def site(project):
    """TAO's own model, its input as images/a.png, and a spec for them."""
    (project.folder / "infer.txt").write_text(SPEC)
    shutil.copy(SLIM["model_config.pretrained_model_file"], project.folder / "model.hdf5")
    (project.folder / "images").mkdir()
    shutil.copy(KERAS / "input.png", project.folder / "images/a.png")
    return project


def infer(project, *arguments, spec=("-e", "infer.txt"), status=0):
    paths = ("-i", "images", "-r", "out", "--device", "cpu")
    return project.run("inference", *spec, *paths, *arguments, status=status)


def read_labels(project, stem):
    """Returns a label file's class names, and a row of x1, y1, x2, y2 and confidence for each."""
    text = (project.folder / f"out/labels/{stem}.txt").read_text()
    lines = [line.split() for line in text.splitlines()]
    return [line[0] for line in lines], np.array([[*line[4:8], line[15]] for line in lines], float)


def taos_cells():
    """Decodes the outputs that TAO recorded for its input, into class names and rows."""
    expected = json.loads((KERAS / "expected.json").read_text())
    coverage = np.reshape(expected["output_cov"]["values"], (3, 6, 10))
    reach = 35 * np.reshape(expected["output_bbox"]["values"], (3, 4, 6, 10))
    names, rows = [], []
    for index, name in enumerate(CLASSES):
        cells = np.argwhere(coverage[index] > 0.9)
        for row, column in sorted(cells, key=lambda cell: -coverage[index, *cell]):
            center = np.array([column, row] * 2) * 16 + 0.5
            box = center + reach[index, :, row, column] * [-1, -1, 1, 1]
            box[2:] = np.maximum(box[2:], box[:2])
            names.append(name)
            rows.append([*box.clip(0, [160, 96] * 2), coverage[index, row, column]])
    return names, np.array(rows)


def test_taos_model_gives_taos_boxes_in_every_place_of_a_batch(site):
    images = site.folder / "images"
    picture = Image.open(images / "a.png")
    picture.save(images / "c.d.PPM")
    picture.rotate(180).save(images / "b.jpeg")
    picture.rotate(180).save(images / "d.JPG")
    picture.save(images / "e.png")
    (images / "notes.txt").write_text("not an image")
    output = infer(site, "-k", "my-secret-key", "--verbosity")

    want_names, want_rows = taos_cells()
    assert len(want_names) > 3
    for stem in ("a", "c.d", "e"):
        names, rows = read_labels(site, stem)
        assert names == want_names
        np.testing.assert_allclose(rows, want_rows, atol=0.005)
    annotated = sorted((site.folder / "out/images_annotated").iterdir())
    assert [Image.open(path).format for path in annotated] == ["PNG", "JPEG", "PPM", "JPEG", "PNG"]
    assert [(line["status"], line["message"]) for line in site.status("out")] == [
        ("STARTED", "Starting DetectNet_v2 Inference"),
        ("SUCCESS", "Inference finished successfully."),
    ]
    assert "DEBUG" in output
    assert "my-secret-key" not in output
    assert "out/labels" in output
    assert "detectnet_v2 export -m model.hdf5" in output.splitlines()[-2]


def test_boxes_are_drawn_on_the_source_at_its_own_size(site):
    source = Image.open(KERAS / "input.png").resize((480, 192), Image.Resampling.NEAREST)
    source.save(site.folder / "images/a.png")
    infer(site, "-i", "images/a.png")

    _, rows = read_labels(site, "a")
    assert rows[:, 2].max() > 320
    drawn = np.array(Image.open(site.folder / "out/images_annotated/a.png"))
    changed = (drawn != np.array(source.convert("RGB"))).any(axis=2)
    assert 0 < changed.mean() < 0.3
    x1, y1, x2, _ = (int(edge) for edge in next(row for row in rows[::-1] if row[1] > 2)[:4])
    assert drawn[y1 - 1 : y1 + 1, (x1 + x2) // 2].tolist() == [[250, 1, 2]] * 2


def test_the_spec_chooses_the_outputs(site):
    infer(site, "--set", "bbox_handler_config.kitti_dump=false")
    assert not (site.folder / "out/labels").exists()
    shutil.rmtree(site.folder / "out")
    output = infer(
        site,
        *("--set", "bbox_handler_config.disable_overlay=true"),
        *("--set", f"{HANDLERS}[default].clustering_config.coverage_threshold=1"),
    )
    assert not (site.folder / "out/images_annotated").exists()
    assert (site.folder / "out/labels/a.txt").read_text() == ""
    assert "Nothing was found" in output


def test_our_model_needs_no_spec_and_knows_its_box_coding(slim):
    coding = "model_config.objective_set.bbox."
    slim.train("-r", "run", settings={coding + "scale": 0.001, coding + "offset": 8})
    shutil.copytree(slim.folder / "data/images", slim.folder / "images")
    only_cones = ("--set", "bbox_handler_config.postproc_classes=[cone]")
    every_cell = ("--set", f"{HANDLERS}[cone]={EVERY_CELL}")
    infer(slim, "-m", slim.model("run"), "-b", "3", *only_cones, *every_cell, spec=())

    # With a bbox scale of 0.001, each box shrinks to a point at its cell's centre. The centres are
    # then scaled from the 48x32 input to the 128x96 image.
    names, rows = read_labels(slim, "000019")
    assert set(names) == {"cone"}
    centers = np.round([[x * 128 / 48, y * 3] * 2 for x in (8, 24, 40) for y in (8, 24)]).tolist()
    assert all(box in centers for box in rows[:, :4].round().tolist())
    assert len(list((slim.folder / "out/images_annotated").iterdir())) == 20


def test_evaluate_suggests_a_command_that_works(trained, project):
    output = project.evaluate("-m", trained.model, "-r", "scores")
    assert "scores/status.json" in output
    suggested = shlex.split(output.splitlines()[-2].partition(": detectnet_v2 ")[2])
    project.run(*suggested, "--device", "cpu")
    assert len(list((project.folder / "detections/labels").iterdir())) == 20
    project.evaluate("--detections", "detections/labels")


def test_a_wrong_stride_gives_way_to_the_models(site):
    infer(site, "-r", "right")
    spec = site.folder / "infer.txt"
    spec.write_text(spec.read_text().replace("image_channels:", "stride: 8 image_channels:"))
    assert "stride is 8, but the model's is 16" in infer(site, "-r", "wrong")
    right, wrong = (sorted((site.folder / name).glob("labels/*")) for name in ("right", "wrong"))
    assert [path.read_text() for path in wrong] == [path.read_text() for path in right] != []


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("target_classes=[car]", "the number of classes is 1 here and 3 in model.hdf5"),
        ("image_channels=1", "image_channels is 1, but model.hdf5 takes images with 3"),
        ("tlt_config={}", "needs -m"),
        ("tensorrt_config={trt_engine: 'm.trt'}", "names a TensorRT engine"),
        ("tensorrt_config={parser: ETLT etlt_model: 'm.etlt'}", "an encrypted .etlt"),
        ("tensorrt_config={parser: CAFFE caffemodel: 'a' prototxt: 'b'}", "a Caffe model"),
    ],
)
def test_a_model_that_cannot_serve_is_explained(site, setting, named):
    assert named in infer(site, "--set", f"inferencer_config.{setting}", status=255)
    assert site.status("out")[-1]["status"] == "FAILURE"


def test_a_model_on_the_command_line_displaces_tensorrts(site):
    infer(site, "--set", "inferencer_config.tensorrt_config={parser: UFF}", "-m", "model.hdf5")
    assert "give an inference spec with -e" in infer(site, "-m", "model.hdf5", spec=(), status=255)


def test_takes_every_format_that_a_dataset_may_have(site):
    images = site.folder / "images"
    for name, kind in (("x.bmp", "BMP"), ("y.webp", "WEBP"), ("z.jfif", "JPEG")):
        Image.open(images / "a.png").save(images / name, kind)
    infer(site)
    for name in ("x.bmp", "y.webp", "z.jfif"):
        assert (
            Image.open(site.folder / "out/images_annotated" / name).size
            == Image.open(images / name).size
        )


def test_all_faulty_images_are_named_before_any_is_processed(site):
    images = site.folder / "images"
    (images / "cut.png").write_bytes((images / "a.png").read_bytes()[:100])
    (images / "text.jpg").write_text("hello")
    (images / "cut.ppm").write_text("P6\n# a comment\n40 30\n255\nabc")
    (images / "huge.ppm").write_text("P6 100000 100000 255 ")
    output = infer(site, status=255)
    for fault in ("cut.png: the image is cut", "text.jpg: not a", "cut.ppm: the image is cut"):
        assert fault in output
    assert "huge.ppm: 100000x100000" in output
    assert not (site.folder / "out/labels").exists()
    assert "no video is under this folder" in infer(site, "-i", "data/labels", status=255)


def test_nothing_of_the_users_is_overwritten(site):
    labels = (site.folder / "data/labels/000000.txt").read_text()
    assert "000000.txt would be replaced" in infer(
        site, "-i", "data/images", "-r", "data", status=255
    )
    assert (site.folder / "data/labels/000000.txt").read_text() == labels

    for _ in range(2):  # inference may replace its own outputs
        infer(site)
    assert "would replace it" in infer(site, "-i", "out/images_annotated", status=255)
    Image.open(site.folder / "images/a.png").save(site.folder / "images/a.jpg")
    assert "a.png: it and a.jpg would both be" in infer(site, status=255)


def test_a_signal_stops_it_between_batches(site):
    for number in range(2000):
        (site.folder / f"images/{number}.png").symlink_to("a.png")
    command = ["inference", "-e", "infer.txt", "-i", "images", "-r", "out", "--device", "cpu"]
    with site.spawn([BIN / "detectnet_v2", *command]) as process:
        read_until(process, "Running model.hdf5 on 2001 images")
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=60) == 128 + signal.SIGTERM
    assert site.status("out")[-1]["message"] == "Inference was interrupted"
