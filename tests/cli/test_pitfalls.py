"""How `train` reports common mistakes. Those that show in a spec's text or a label file alone are
tested in tests/spec and tests/datasets."""

import re

import numpy as np
import pytest
from project import BATCH, EPOCHS, SLIM

INPUT = "augmentation_config.preprocessing"
MODEL = "model_config.pretrained_model_file"
CIPHER = np.random.default_rng(1).bytes(4096)


def rewrite(project, *edits):
    """Edits the spec's text, so that messages have lines to name."""
    path = project.folder / "demo_train.txt"
    text = path.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text)
    project.settings = {**SLIM, EPOCHS: 1}
    return text


def nothing_was_trained(project):
    return not list((project.folder / "run").glob("*.hdf5"))


SIZE = "output_image_width: 128 output_image_height: 96"
WARNINGS = {
    "images larger than the input": (
        (SIZE, "output_image_width: 64 output_image_height: 48"),
        r"\d+ of the \d+ training boxes \(\S+%\) are lost to cropping.* set enable_auto_resize",
    ),
    "width and height swapped": (
        (SIZE, "output_image_width: 96 output_image_height: 128"),
        "the images are like 128x96; are output_image_width and output_image_height swapped",
    ),
    "images far smaller than the input": (
        (SIZE, "output_image_width: 192 output_image_height: 144"),
        "images like 128x96 fill less than half of the 192x144 input",
    ),
    "objects below the size filter": (
        ('"crate" value { maximum_height', '"crate" value { minimum_height: 60 maximum_height'),
        r'(\d+) of \1 validation boxes of "crate" \(100%\) are not scored.*minimum_height',
    ),
    "a threshold that no object reaches": (
        ("dbscan_min_samples: 1", "dbscan_min_samples: 50"),
        r'validation boxes of "disc" \(100%\) would be missed even by a model',
    ),
    "validation on the training data": (
        (
            "validation_fold: 0",
            'validation_data_source { tfrecords_path: "./records/*-fold-000*" '
            'image_directory_path: "./data" }',
        ),
        "4 of the 4 frames of validation_data_source are training frames too",
    ),
    "no validation": (("validation_fold: 0", ""), "the run will not measure its AP"),
}


@pytest.mark.parametrize("case", WARNINGS)
def test_a_spec_that_does_not_suit_the_data_gets_one_warning_at_its_line(project, case):
    (old, new), warning = WARNINGS[case]
    lines = rewrite(project, (old, new)).splitlines()
    output = project.train("-r", "run")
    (found,) = [line for line in output.splitlines() if re.search(warning, line)]
    line = int(re.search(r"\[WARNING\] .* demo_train.txt:(\d+): ", found)[1])
    assert new in "\n".join(lines[line - 1 : line + 2])
    assert output.index(found) < output.index("Running training loop")


def test_ranks_give_the_warnings_once(slim):
    output = slim.train("-r", "run", "-np", 2, settings={f"{INPUT}.enable_auto_resize": "false"})
    assert len(re.findall(r"training boxes \(\S+\) are lost to cropping", output)) == 1


@pytest.mark.parametrize("batch", [8, 24])
def test_a_tiny_dataset_trains(slim, batch):
    assert "Epoch 2/2: loss" in slim.train("-r", "run", settings={BATCH: batch})


def test_all_missing_images_are_named_before_the_first_step(slim):
    for name in ("000002.png", "000003.png", "000010.png"):
        (slim.folder / "data/images" / name).unlink()
    (slim.folder / "data/images/000010.png").symlink_to("nowhere.png")
    error = slim.train("-r", "run", status=255).partition("[ERROR]")[2]
    assert set(re.findall(r"data/images/(\d+).png", error)) == {"000002", "000003", "000010"}
    assert nothing_was_trained(slim)


def test_mistakes_in_both_splits_come_in_one_run(slim):
    settings = {
        "dataset_config.data_sources[0].tfrecords_path": "records/dmeo*",
        "dataset_config.validation_data_source": "{tfrecords_path: 'records/*' "
        "image_directory_path: 'data/images'}",
    }
    output = slim.train("-r", "run", settings=settings, status=255)
    assert 'no file matches tfrecords_path "records/dmeo*"' in output
    assert "there is no image data/images/images/" in output


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("m.tlt", CIPHER, "tao model detectnet_v2 prune -m MODEL.tlt -k KEY -o MODEL.hdf5"),
        ("m.etlt", CIPHER, "cannot be trained or evaluated. Use the .hdf5"),
    ],
    ids=["tlt", "etlt"],
)
@pytest.mark.parametrize("key", [[], ["-k", "my-secret-key"]], ids=["no key", "a key"])
def test_an_encrypted_model_gets_its_remedy_whatever_the_key(project, name, content, remedy, key):
    (project.folder / name).write_bytes(content)
    output = project.train("-r", "run", *key, settings={MODEL: name}, status=255)
    assert remedy in output
    assert "damaged" not in output
    assert "my-secret-key" not in output + (project.folder / "run/status.json").read_text()


def test_frozen_blocks_that_the_pretrained_model_lacks_are_pointed_out(project, trained):
    settings = {
        MODEL: trained.model,
        "model_config.num_layers": 18,
        "model_config.freeze_blocks": 1,
    }
    output = project.finish(project.command("check", settings=settings))
    assert re.search(r"Loaded \d+ of the backbone's \d+ layers", output)
    assert re.search(r"freeze_blocks keeps \d+ of those at their random weights: block_1b", output)


# File permissions do not stop root, so a file or folder is put in the way instead.
@pytest.mark.parametrize("results", ["demo_train.txt/run", "run"])
def test_a_results_folder_that_cannot_be_written_stops_the_run_at_its_start(slim, results):
    (slim.folder / "run/.lock").mkdir(parents=True)
    output = slim.train("-r", results, status=255)
    assert re.search(rf"\[ERROR\] .* {results}\S*: cannot (write|create)", output)
    assert "samples in training set" not in output


def test_export_says_how_to_read_the_raw_outputs(project):
    output = project.run("export", "-m", SLIM[MODEL], "-o", "model.onnx")
    for fact in (
        "output_cov/Sigmoid:0 [N, 3, 6, 10]",
        "output_bbox/BiasAdd:0 [N, 12, 6, 10]",
        "(x - 35 l, y - 35 t, x + 35 r, y + 35 b), with x = 16 column + 0.5",
    ):
        assert fact in output
