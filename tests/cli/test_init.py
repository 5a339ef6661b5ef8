"""init, from a labelled folder to specs that the other commands take as they are."""

import re
import shlex
import subprocess

import pytest
from label_copies import read_kitti, read_records, write_coco, write_voc, write_yolo
from PIL import Image
from project import BIN, EPOCHS, PATH, ROOT, TINY, Project

WRITERS = [write_coco, write_voc, write_yolo]
SMALL_INPUT = [f"--set={field}={value}" for field, value in TINY.items() if "output_image" in field]


def init(project, data, *flags):
    """Runs init, and returns the boxes in the training and the validation records."""
    project.run("init", "--data", data, "-o", "out", "--force", *flags)
    return [read_records(project.folder / f"out/records/data-fold-00{i}-of-002") for i in (1, 0)]


def as_recorded(frames):
    return {
        image.name: [(name.lower(), *box) for name, *box in boxes if box[0] < box[2]]
        for image, boxes in frames.items()
    }


def halves(frames):
    items = list(frames.items())
    return {"train": dict(items[::2]), "val": dict(items[1::2])}


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("[!.]*")}


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_boxes_and_the_same_draw(project, write):
    frames = read_kitti(project.folder / "data")
    sets = halves(frames)
    write(project.folder / "split", sets)
    assert init(project, "split") == [as_recorded(sets["train"]), as_recorded(sets["val"])]

    write(project.folder / "whole", {"train": frames})
    training, validation = init(project, "whole")
    assert training | validation == as_recorded(frames)
    assert [training, validation] == init(project, "data")


def test_bccd_gives_the_same_boxes_in_every_format(shared, tmp_path):
    project, bccd = Project(tmp_path), shared / "datasets/bccd"
    sets = {"train": read_kitti(bccd / "train"), "val": read_kitti(bccd / "test")}
    want = [as_recorded(frames) for frames in sets.values()]
    assert [len(frames) for frames in want] == [292, 72]
    assert init(project, bccd) == want
    spec = (tmp_path / "out/train.txt").read_text()
    for choice in ("width: 320", "height: 256", "pyramid_small", "gpu: 4", "num_epochs: 70"):
        assert choice in spec

    for write in WRITERS:
        write(tmp_path / write.__name__, sets)
        assert init(project, write.__name__) == want
    # Also read the BCCD dataset's original VOC labels.
    training, validation = init(project, bccd, "--format", "voc")
    assert training | validation == want[1]


@pytest.mark.parametrize("recipe", ["modern", "tao"])
def test_odd_names_and_mixed_images_train_from_any_folder(project, recipe):
    names = {"disc": "<script>a;b", "crate": "$(x)`y`{0}", "cone": "é\"'\\n#"}
    frames = {}
    for i, (image, boxes) in enumerate(read_kitti(project.folder / "data").items()):
        extension = ("jpg", "JPG", "jpeg", "png", "bmp", "webp")[i % 6]
        copy = project.folder / f"{i} $(x);<é>.{extension}"
        Image.open(image).save(copy)
        frames[copy] = [(names[name], *box) for name, *box in boxes]
    data, out = project.folder / 'a "b" \\ [1]*', project.folder / 'it\'s "[2]" \\ ?*'
    write_yolo(data, halves(frames))
    before = snapshot(data)

    flags = ("--recipe", recipe, "--from_scratch")
    log = project.run("init", "--data", data.name, "-o", out.name, *flags)
    assert "WARNING" not in log
    assert snapshot(data) == before
    program, *command = shlex.split(re.search("Next, to train: (.*)", log)[1])
    assert program == "detectnet_v2"

    elsewhere = Project(project.folder / "records")
    elsewhere.environment["DATA_BASE_PATH"] = "/absent"
    log = elsewhere.run(*command, "--device=cpu", f"--set={EPOCHS}=1", *SMALL_INPUT)
    assert "Found 10 samples in training set" in log
    model = out / "run/weights/model.hdf5"
    log = elsewhere.run(
        "evaluate", "-e", out / "train.txt", "-m", model, "--device=cpu", *SMALL_INPUT
    )
    assert all(name in log for name in names.values())
    log = elsewhere.run(
        "inference",
        "-e",
        out / "inference.txt",
        "-i",
        next(iter(frames)),
        "-r",
        "found",
        "--device=cpu",
    )
    assert (elsewhere.folder / "found/labels/0 $(x);<é>.txt").exists()


def test_convert_txt_makes_the_same_records(project):
    project.run("init", "--data", "data", "-o", "out")
    out = Project(project.folder / "out")
    made = snapshot(out.folder)
    for shard in (out.folder / "records").iterdir():
        shard.unlink()
    comment = re.search("# +detectnet_v2 (.*)", (out.folder / "convert.txt").read_text())
    out.run(*comment[1].split())
    assert snapshot(out.folder) == made


def test_edited_specs_and_the_data_are_protected(project):
    command = ("init", "--data", "data", "-o", "out")
    project.run(*command)
    project.run(*command)
    spec = project.folder / "out/train.txt"
    spec.write_text(spec.read_text() + "# mine\n")
    (project.folder / "data/labels/000001.txt").write_text("")
    (project.folder / "link").symlink_to("data/images")
    before = snapshot(project.folder)

    assert "train.txt, which may have been edited" in project.run(*command, status=255)
    for inside in ("data", "data/out", "link/out"):
        assert "never writes" in project.run("init", "--data", "data/", "-o", inside, status=255)
    assert snapshot(project.folder) == before
    project.run(*command, "--force")
    assert "# mine" not in spec.read_text()


def test_faulty_labels_are_all_named_and_nothing_is_written(project):
    for labels in (project.folder / "data/labels").iterdir():
        labels.write_text(labels.read_text().replace(" ", ";"))
    log = project.run("init", "--data", "data", "-o", "out", status=255)
    assert "000019.txt:1: 1 fields found" in log
    assert "not semicolons" in log
    assert not (project.folder / "out").exists()


def test_the_tutorial_runs(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    script = "".join(re.findall("```sh\n(.*?)```", page, re.DOTALL))
    script = re.sub(r"(draw_demo_data \w+) \d+", r"\1 10", script)
    script = re.sub(r"--epochs \d+", "--epochs 1", script)
    # A model of one epoch is sure of nothing.
    script = script.replace("--format yolo", "--format yolo --conf 0.012")
    environment = {**Project(tmp_path).environment, "PATH": f"{BIN}:{PATH}"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, check=True, timeout=300)
    for named in re.findall(r"`(project\d?/\S+)`", page):
        assert (tmp_path / named).exists(), named
