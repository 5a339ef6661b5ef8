"""Class names keep their spaces, capitals and order in every output."""

import json

import h5py
import pytest
from exports import export
from project import EPOCHS

NAMES = {"disc": "Stop Sign", "crate": "crate", "cone": "LED panel"}


@pytest.fixture
def spelt(slim):
    """The `slim` project with the classes of NAMES, after one epoch of training in run/."""
    spec = slim.folder / "demo_train.txt"
    text = spec.read_text()
    for old, new in NAMES.items():
        in_records = new.lower().replace(" ", "")
        text = text.replace(f'key: "{old}" value: "', f'key: "{in_records}" value: "')
        text = text.replace(f'"{old}"', f'"{new}"')
        for labels in slim.folder.glob("data/labels/*"):
            labels.write_text(labels.read_text().replace(old, in_records))
    spec.write_text(text)
    slim.settings[EPOCHS] = 1
    slim.settings["evaluation_config.evaluation_box_config[Stop Sign].minimum_height"] = 1
    slim.log = slim.train("-r", "run")
    return slim


def detect_everything(project):
    """Runs inference with thresholds so low that each class is found. Returns the label files."""
    handler = "--set=bbox_handler_config.classwise_bbox_handler_config[{}].clustering_config={}"
    clustering = "{clustering_algorithm: NMS nms_confidence_threshold: 1e-9}"
    flags = [handler.format(name, clustering) for name in NAMES.values()]
    images = ("-i", "data/images", "-r", "found", "--device=cpu")
    project.run("inference", "-m", project.model("run"), *images, *flags)
    return sorted(project.folder.glob("found/labels/*"))


def test_each_output_spells_the_names_as_the_spec_does(spelt):
    names = list(NAMES.values())
    assert "counts as background" not in spelt.log
    scored = [line for line in spelt.status("run") if "categorical" in line]
    assert list(scored[-1]["categorical"]["average_precision"]) == names
    assert ">Stop Sign<" in (spelt.folder / "run/report.html").read_text()
    with h5py.File(spelt.model("run")) as model:
        assert [name.decode() for name in model.attrs["dnv2_class_names"]] == names
    export(spelt, spelt.model("run"), "--gen_ds_config")
    assert (spelt.folder / "out/labels.txt").read_text().splitlines() == names
    sample = json.loads((spelt.folder / "out/model_sample/sample.json").read_text())
    assert [it["name"] for it in sample["classes"]] == names

    lines = detect_everything(spelt)[0].read_text().splitlines()
    assert list(dict.fromkeys(line.rsplit(" ", 15)[0] for line in lines)) == names


def test_detections_are_scored_as_inference_spells_them_or_without_spaces(spelt):
    files = detect_everything(spelt)

    def scores(folder):
        assert "Left out" not in spelt.evaluate("--detections", "found/labels", "-r", folder)
        return spelt.status(folder)[-1]["categorical"]

    as_spelt = scores("as-spelt")
    assert list(as_spelt["average_precision"]) == list(NAMES.values())
    for file in files:
        file.write_text(file.read_text().replace("Stop Sign", "StopSign"))
    assert scores("joined") == as_spelt
