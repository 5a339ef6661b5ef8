"""A command overwrites a file only if the program wrote it and nobody has edited it since."""

import json
import shutil

import pytest
from init_project import CLASSES, LINE, MODEL, files_under
from project import BIN, ROOT

OTHER_MODEL = ROOT / "tests/data/vectors/keras/resnet18_pruned.hdf5"


def test_inference_keeps_corrected_labels_and_renews_the_rest(finished):
    before = finished.detect(into="found")
    renamed, extended, emptied, untouched = sorted((finished / "found/labels").iterdir())[:4]
    renamed.write_text("pylon" + renamed.read_text().removeprefix("cone"))
    extended.write_text(extended.read_text() + LINE.format("disc", 1, 2, 30, 40))
    emptied.write_text("")
    corrected = {path: path.read_bytes() for path in (renamed, extended, emptied)}

    for _ in range(2):
        after = finished.detect("--set=bbox_handler_config.postproc_classes=disc", into="found")
        assert {path: path.read_bytes() for path in corrected} == corrected
        assert before[untouched.stem] != after[untouched.stem] != []


@pytest.mark.parametrize("text", ["0 0.5 0.5 0.2 0.2\n", "disc" + " 0" * 14 + " 0.9\n", ""])
def test_inference_spares_a_datasets_labels(finished, text):
    finished.label_of("000003.png").write_text(text)
    before = files_under(finished / "data")
    output = finished.run("inference", "-m", MODEL, "-i", "data/images", "-r", "data", status=255)
    assert "would be replaced" in output
    (finished / "data/status.json").unlink()
    assert files_under(finished / "data") == before


def test_other_commands_add_to_a_runs_status_and_a_resume_keeps_their_lines(finished):
    history = finished.status("run")
    finished.evaluate("-m", "typo.hdf5", "-r", "run", status=255)
    finished.detect(into="run")
    finished.evaluate("-m", MODEL, "-r", "run")
    lines = finished.status("run")
    assert lines[: len(history)] == history

    finished.train("-r", "run", "--set=training_config.num_epochs=3")
    assert finished.status("run")[: len(lines)] == lines


def test_a_status_json_of_the_users_is_refused(finished):
    (finished / "status.json").write_text('{"mine": true}')
    assert "not a log of jobs" in finished.evaluate("-m", MODEL, "-r", ".", status=255)
    assert (finished / "status.json").read_text() == '{"mine": true}'


def test_train_writes_beside_the_users_spec_and_page(fresh):
    own = {
        name: f"# my {name}\n" for name in ("experiment_spec.txt", "report.html", "report.jsonl")
    }
    (fresh / "run").mkdir()
    for name, text in own.items():
        (fresh / "run" / name).write_text(text)
    output = fresh.train("-r", "run")
    assert all((fresh / "run" / name).read_text().startswith(text) for name, text in own.items())
    assert "evaluate -e run/experiment_spec-2.txt" in output
    assert "<html" in (fresh / "run/report-2.html").read_text()


@pytest.mark.parametrize("name", [MODEL, "run/weights/model_best.hdf5", "run/model.epoch-3.hdf5"])
def test_a_longer_run_refuses_to_replace_a_model_put_there(finished, name):
    shutil.copy(OTHER_MODEL, finished / name)
    output = finished.train("-r", "run", "--set=training_config.num_epochs=3", status=255)
    assert f"{name} would be replaced" in output
    assert "Epoch 3" not in output


def test_a_run_that_was_copied_without_hidden_files_goes_on(finished):
    shutil.copytree(finished / "run", finished / "copy", ignore=shutil.ignore_patterns(".*"))
    finished.train("-r", "copy", "--set=training_config.num_epochs=3")
    assert not list((finished / "copy").glob("[er]*-2.*"))


def test_a_run_without_its_ledger_does_not_take_a_users_models_for_its_own(finished):
    (finished / "run/.detectnet_v2-files").unlink()
    assert "This run is finished" in finished.train("-r", "run")
    for name in (MODEL, "run/weights/model_best.hdf5"):
        shutil.copy(OTHER_MODEL, finished / name)
    finished.train("-r", "run", status=255)
    finished.train("-r", "run", "--set=training_config.num_epochs=3", status=255)
    for name in (MODEL, "run/weights/model_best.to-epoch-2.hdf5"):
        assert (finished / name).read_bytes() == OTHER_MODEL.read_bytes()


def test_prune_replaces_only_its_own_model(finished):
    prune = ("prune", "-m", MODEL, "-o")
    before = files_under(finished / "run")
    assert "would be replaced" in finished.run(*prune, "run/weights/model_best.hdf5", status=255)
    assert files_under(finished / "run") == before

    finished.run(*prune, "small.hdf5", "-pth", "0.1")
    finished.run(*prune, "small.hdf5", "-pth", "0.9")
    shutil.copy(OTHER_MODEL, finished / "small.hdf5")
    assert "has changed since prune wrote it" in finished.run(*prune, "small.hdf5", status=255)


def test_each_config_in_a_folder_names_its_own_classes(finished):
    def classes_of(config):
        return (finished / "out" / config["property"]["labelfile-path"]).read_text().split()

    first, twin = finished.export("out/a.onnx"), finished.export("out/twin.onnx")
    finished.edit("train", "cone", "pylon")
    (finished / "out/a.onnx").unlink()
    again = finished.export("out/a.onnx", "-e", "project/train.txt", model=OTHER_MODEL)
    assert first["property"]["labelfile-path"] == twin["property"]["labelfile-path"] == "labels.txt"
    assert (classes_of(twin), classes_of(again)) == (CLASSES, ["pylon", "crate", "disc"])


def test_export_spares_foreign_labels_and_an_edited_config(finished):
    (finished / "out").mkdir()
    (finished / "out/labels.txt").write_text("person\n")
    config = finished.export("out/a.onnx")
    assert (finished / "out/labels.txt").read_text() == "person\n"
    assert (finished / "out" / config["property"]["labelfile-path"]).read_text().split() == CLASSES

    (finished / "out/a.onnx").unlink()
    (finished / "out/a_nvinfer.txt").write_text("# tuned\n")
    before = files_under(finished / "out")
    finished.run("export", "-m", MODEL, "-o", "out/a.onnx", "--gen_ds_config", status=255)
    assert files_under(finished / "out") == before


def test_init_with_force_keeps_an_edited_spec(fresh):
    edited = (fresh / "project/train.txt").read_text()
    fresh.run("init", "--data", "data", "-o", "project", "--force")
    assert (fresh / "project/train.txt.old").read_text() == edited
    assert not (fresh / "project/convert.txt.old").exists()


def test_check_and_convert_spare_files_that_have_their_names(fresh):
    for name in ("pictures/sample-000.png", "other/data-fold-000-of-002"):
        (fresh / name).parent.mkdir()
        (fresh / name).write_text("mine")
    fresh.run("check", "-e", "project/train.txt", "--pictures", "pictures", status=255)
    fresh.convert("-o", "other/data", status=255)
    for name in ("pictures/sample-000.png", "other/data-fold-000-of-002"):
        assert (fresh / name).read_text() == "mine"


def test_of_two_rival_exports_the_one_that_passes_has_its_files_there(finished):
    for _ in range(6):
        command = [BIN / "detectnet_v2", "export", "-m", MODEL, "-o", "a.onnx", "--gen_ds_config"]
        rivals = {size: finished.spawn([*command, f"--input_size={size}x48"]) for size in (64, 96)}
        for rival in rivals.values():
            rival.communicate()
        (winner,) = (size for size, rival in rivals.items() if rival.returncode == 0)

        sample = json.loads((finished / "a_sample/sample.json").read_text())
        assert sample["tensors"]["input_1:0"]["shape"][-1] == winner
        assert f"infer-dims=3;48;{winner}" in (finished / "a_nvinfer.txt").read_text()
        assert f"saved for {winner}x48" in finished.run(
            *("inference", "-m", "a.onnx", "-i", "data/images/000000.png", "-r", "found"),
            "--set=inferencer_config.image_width=16",
        )
        for path in [*finished.folder.glob("a[._]*"), *finished.folder.glob("nvinfer_config.txt")]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
