"""Tests report.html, training's explanations of a low AP, and unusual names in output files."""

import base64
import configparser
import io
import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
from PIL import Image
from project import EPOCHS

EVERY_EPOCH = {
    "evaluation_config.first_validation_epoch": 1,
    "evaluation_config.validation_period_during_training": 1,
}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]

    def pictures(self):
        links = (it["href"].removeprefix("data:image/jpeg;base64,") for it in self.all("image"))
        return [Image.open(io.BytesIO(base64.b64decode(it, validate=True))) for it in links]

    def epochs_of_training_loss(self):
        return len(self.all("polyline")[1]["points"].split())


def rename_classes(project, names):
    """Changes the spec's target classes, and maps the records' names to them."""
    spec = project.folder / "demo_train.txt"
    text = spec.read_text()
    for old, new in names.items():
        text = text.replace(f'"{old}"', json.dumps(new))
        text = text.replace(f"mapping {{ key: {json.dumps(new)}", f'mapping {{ key: "{old}"')
    spec.write_text(text)
    return spec


def test_the_page_has_every_part_and_needs_nothing_else(trained):
    page = Page(trained.folder / "run/report.html")
    for heading in ("Loss", "Learning rate", "Average precision", "Precision and recall"):
        assert heading in page.texts
    assert {"Classes", "Classes with a low AP", "Sample predictions", "Worst misses"} <= {
        *page.texts
    }
    assert not page.all("script")
    assert not re.search(r"url\(|@import", "".join(page.texts))
    links = [it[key] for _, it in page.elements for key in ("href", "src") if key in it]
    assert len(links) == len(page.pictures()) == 8

    name = next(text for text in page.texts if text.endswith(".png"))
    want = Image.open(trained.folder / "data/images" / name).resize((48, 32), Image.BOX)
    assert np.abs(np.asarray(page.pictures()[0], float) - want).mean() < 8


def test_a_resumed_run_has_the_unbroken_runs_page(slim):
    slim.settings.update({EPOCHS: 3, **EVERY_EPOCH})
    run = slim.folder / "run"
    slim.train("-r", "run", "--checkpoint_every", 1e-9)
    want = (run / "report.html").read_text()
    assert Page(run / "report.html").epochs_of_training_loss() == 3

    (run / "checkpoints/step-12.ckpt").unlink()
    with (run / "report.jsonl").open("a") as history:
        history.write('{"epoch": 4, "lo')
    (run / "report.html").unlink()
    # Evaluating into the run's folder overwrites status.json, which the report must not depend on.
    slim.evaluate("-m", slim.model("run"), "-r", "run")
    assert "Resuming from" in slim.train("-r", "run")
    assert (run / "report.html").read_text() == want
    lines = (run / "report.jsonl").read_text().splitlines()
    assert [json.loads(line)["epoch"] for line in lines] == [1, 2, 3]


def test_a_run_without_validation_has_its_curves(slim):
    spec = slim.folder / "demo_train.txt"
    spec.write_text(spec.read_text().replace("validation_fold: 0", ""))
    slim.train("-r", "run")
    page = Page(slim.folder / "run/report.html")
    assert page.epochs_of_training_loss() == 2
    assert "Learning rate" in page.texts
    assert not page.pictures()


def test_a_report_that_cannot_be_written_changes_nothing_else(slim):
    slim.train("-r", "sound")
    for name in ("report.html", "report.jsonl"):
        (slim.folder / "blocked" / name).mkdir(parents=True)
    assert slim.train("-r", "blocked").count("its report will be incomplete") == 1
    assert slim.model("blocked").read_bytes() == slim.model("sound").read_bytes()


def test_only_lost_labels_are_a_warning_in_the_first_half(slim):
    settings = {
        EPOCHS: 4,
        "evaluation_config.evaluation_box_config[disc].minimum_height": 40,
        "postprocessing_config.target_class_config[crate].clustering_config.coverage_threshold": 1,
    }
    epochs = slim.train("-r", "run", settings=settings | EVERY_EPOCH).split("Validation cost")[1:]
    assert ['"disc" has an AP' in it for it in epochs] == [True, False, True, True]
    assert ['"crate" has an AP' in it for it in epochs] == [False, False, True, True]
    assert all(re.search("usual this early.* at the candidates: crate", it) for it in epochs[:2])


def test_a_semicolon_is_text_but_for_deepstream(slim):
    rename_classes(slim, {"disc": "a;b"})
    slim.train("-r", "run", settings={EPOCHS: 1})
    assert "a;b" in Page(slim.folder / "run/report.html").texts
    refusal = slim.run("export", "-m", slim.model("run"), "--gen_ds_config", status=255)
    assert 'would split the class name "a;b"' in refusal


def test_a_colon_does_not_start_another_program_under_mpirun(slim):
    slim.train("--results_dir", ":", "-n", ":", "-np", 2, settings={EPOCHS: 1})
    assert (slim.folder / ":/weights/:.hdf5").is_file()


def test_two_ranks_diagnose_as_one_does_and_names_stay_text(slim):
    classes = {"disc": "<script>", "crate": "$(x)", "cone": "\"'&amp{0}%s"}
    odd = "<script> a;b $(touch x) `y` 'z' *"
    data = slim.folder / "data"
    for file in list(data.glob("*/*")):
        file.rename(file.with_stem(file.stem + odd))
    shutil.rmtree(slim.folder / "records")
    slim.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    rename_classes(slim, classes).rename(slim.folder / f"{odd}.txt")
    overrides = [f"--set={it}" for it in slim.overrides()]
    flags = ("-e", f"{odd}.txt", "-r", odd, "-n", odd, "--device", "cpu", "-np", 2)
    trained = slim.run("train", *flags, *overrides)

    page = Page(slim.folder / odd / "report.html")
    assert not page.all("script")
    assert {*classes.values(), odd, f"000000{odd}.png"} <= {*page.texts}
    assert len(page.pictures()) == 8
    assert list(slim.status(odd)[-1]["categorical"]["average_precision"]) == [*classes.values()]

    def paste(output):
        """Runs in a shell the command that the output suggests."""
        arguments = re.findall("Next, .*?: detectnet_v2 (.*)", output)[-1]
        return slim.finish(["bash", "-c", f'"$0" {arguments}', slim.command("train")[0]])

    def diagnoses(output):
        return re.findall(r" has an AP of .*\n.*\n.*", output)

    evaluated = paste(trained)
    assert diagnoses(evaluated) == diagnoses(trained) != []
    paste(paste(evaluated))  # Run the next two suggested commands: inference, then export.

    model = slim.folder / odd / "weights" / f"{odd}.hdf5"
    exported = slim.run("export", "-m", model, "-o", f"out/{odd}.onnx", "--gen_ds_config")
    assert (slim.folder / "out/labels.txt").read_text().splitlines() == [*classes.values()]
    config = configparser.ConfigParser(interpolation=None)
    config.read(slim.folder / f"out/{odd}_nvinfer.txt")
    assert config["property"]["onnx-file"] == f"{odd}.onnx"
    assert config.sections() == ["property", *(f"class-attrs-{index}" for index in range(3))]
    words = slim.finish(["bash", "-c", "printf '%s\\n' " + re.search("trtexec (.*)", exported)[1]])
    assert f"--onnx=out/{odd}.onnx" in words.splitlines()
    assert not list(slim.folder.rglob("x"))
