"""No command silently uses records, models or TensorRT engines that are out of date."""

import shutil

import pytest
from init_project import LINE, MODEL, files_under, labels_scored
from PIL import Image
from project import ROOT, read_weights

LONGER = "--set=training_config.num_epochs=3"
PRETRAINED = "--set=model_config.pretrained_model_file="


def add_box(project, image, name="disc"):
    with project.label_of(image).open("a") as file:
        file.write(LINE.format(name, 10, 10, 50, 50))


def test_evaluate_and_train_take_edited_labels(finished):
    before = labels_scored(finished.evaluate("-m", MODEL))
    add_box(finished, next(iter(finished.fold(0))))
    assert labels_scored(finished.evaluate("-m", MODEL)) == before | {"disc": before["disc"] + 1}

    image = next(iter(finished.fold(1)))
    add_box(finished, image)
    assert "converted again" in finished.train("-r", "second", "-np", 2)
    assert ("disc", 10, 10, 50, 50) in finished.fold(1)[image]
    assert "converted again" not in finished.train("-r", "second")


def test_a_copied_project_follows_the_labels_beside_its_own_images(project, template):
    (project.folder / "data/labels/000010.txt").write_text("")
    before = files_under(template.folder)
    assert f"The labels under {project.folder}" in project.run("check", "-e", "demo_train.txt")
    assert files_under(template.folder) == before


@pytest.mark.parametrize("stored", ["records_without_manifest", "records_manifest_v1"])
def test_released_records_open(project, stored):
    shutil.rmtree(project.folder / "records")
    shutil.copytree(ROOT / "tests/data/formats" / stored, project.folder / "records")
    (project.folder / "data/labels/000000.txt").write_text(LINE.format("disc", 9, 9, 50, 50))
    output = project.run("check", "-e", "demo_train.txt")
    assert ("converted again" in output) == ("v1" in stored)
    assert ("Found 4 samples in training set" in output) != ("v1" in stored)


def test_a_copy_of_the_images_does_not_displace_the_converted_labels(finished):
    shutil.copytree(finished / "data", finished / "fast_disk")
    finished.edit("train", '/data"', '/fast_disk"')
    image = next(iter(finished.fold(0)))
    add_box(finished, image)
    scored = labels_scored(finished.evaluate("-m", MODEL))
    assert ("disc", 10, 10, 50, 50) in finished.fold(0)[image]

    for labels in ("data/labels", "fast_disk/labels"):
        shutil.rmtree(finished / labels)
    finished.detect(into="fast_disk")
    assert labels_scored(finished.evaluate("-m", MODEL)) == scored


def test_linked_shards_follow_their_labels(project):
    (project.folder / "records").rename(project.folder / "store")
    (project.folder / "records").mkdir()
    for shard in (project.folder / "store").glob("demo-*"):
        (project.folder / "records" / shard.name).symlink_to(shard)
    (project.folder / "data/labels/000010.txt").write_text("")
    assert "converted again" in project.run("check", "-e", "demo_train.txt")


def test_records_serve_without_their_labels(fresh):
    shutil.rmtree(fresh / "data/labels")
    assert "Found 16 samples" in fresh.train("-r", "run")


def change_image(project):
    image = project / "data/images/000003.png"
    Image.open(image).point(lambda value: value // 2).save(image)


CHANGES = {
    "regularizer.weight": lambda project: project.edit(
        "train", "num_epochs", "regularizer { type: L1 weight: 3e-5 } num_epochs"
    ),
    "num_epochs: 2 -> 1": lambda project: project.edit("train", "epochs: 2", "epochs: 1"),
    "training frames": lambda project: (project.add_frames(8), project.convert()),
    "frames or labels": lambda project: add_box(project, "000003.png"),
    "an image": change_image,
}


@pytest.mark.parametrize("named", CHANGES)
def test_a_finished_run_is_not_passed_off_as_the_result_of_other_inputs(finished, named):
    models = files_under(finished / "run/weights")
    assert "This run is finished" in finished.train("-r", "run")
    CHANGES[named](finished)
    assert named in finished.train("-r", "run", status=255)
    assert files_under(finished / "run/weights") == models


def test_a_finished_run_knows_its_pretrained_file_and_its_own_model(finished):
    finished.run("prune", "-m", MODEL, "-o", "small.hdf5", "-pth", "0.01")
    retrain = ("-r", "retrained", PRETRAINED + "small.hdf5")
    finished.train(*retrain)
    shutil.copy(finished / "run/model.epoch-0.hdf5", finished / "small.hdf5")
    assert "content of pretrained_model_file" in finished.train(*retrain, status=255)
    assert "\n  pretrained_model_file" in finished.train(*retrain, PRETRAINED + "typo", status=255)
    assert "small.hdf5 has changed" in finished.train(*retrain, LONGER, status=255)

    shutil.copy(finished / "small.hdf5", finished / MODEL)
    assert "not the model that this run wrote" in finished.train("-r", "run", status=255)


def test_a_new_class_does_not_become_background(fresh):
    for image in fresh.fold(1):
        add_box(fresh, image, "ring")
    fresh.convert()
    assert '16 boxes of "ring"' in fresh.train("-r", "run", status=255)
    assert '"ring"' not in fresh.train("-r", "run", "--set=extensions.background_classes=Ring")


def test_taos_spec_may_leave_out_a_class_unless_it_is_new(slim):
    (slim.folder / "data/labels/000010.txt").write_text(LINE.format("ring", 10, 10, 50, 50))
    assert "would be learnt as background" in slim.train("-r", "run", status=255)
    convert = ("dataset_convert", "-d", "demo_convert.txt", "-o")
    slim.run(*convert, "records/demo", "--set=kitti_config.num_shards=2")
    assert "would be learnt as background" in slim.train("-r", "run", status=255)
    slim.run(*convert, "records/anew")
    settings = {"dataset_config.data_sources[0].tfrecords_path": "records/anew*"}
    assert "counts as background" in slim.train("-r", "run", settings=settings)


@pytest.mark.parametrize("has_manifest", [True, False])
def test_no_frame_moves_from_training_to_validation(fresh, has_manifest):
    trained = set(fresh.fold(1))
    for _ in range(3):
        for hidden in [] if has_manifest else (fresh / "project/records").glob(".*"):
            hidden.unlink()
        fresh.add_frames(20)
        fresh.convert()
        assert not trained & set(fresh.fold(0))
        trained |= set(fresh.fold(1))
    # The validation fold should hold about a fifth of the 80 frames.
    assert 12 <= len(fresh.fold(0)) <= 20


def test_the_split_can_be_changed_only_until_it_has_trained(fresh):
    fresh.convert("--set=folder_config.val_split=50")
    assert len(fresh.fold(0)) >= 9
    fresh.train("-r", "run")
    trained = set(fresh.fold(1))
    assert "convert into another folder" in fresh.convert(status=255)
    assert set(fresh.fold(1)) == trained

    for shard in (fresh / "project/records").glob("data-*"):
        shard.unlink()
    fresh.convert("--set=folder_config.val_split=70")
    assert "of the frames that now validate" in fresh.train("-r", "run", LONGER, status=255)


def test_older_records_keep_their_folds_when_labels_change(fresh):
    trained = set(fresh.fold(1))
    for hidden in (fresh / "project/records").glob(".*"):
        hidden.unlink()
    for label in (fresh / "data/labels").iterdir():
        label.write_text(label.read_text().replace("cone", "disc"))
    fresh.convert()
    assert set(fresh.fold(1)) == trained


def test_two_splits_under_one_pattern_are_refused(slim):
    other = ("-o", "records/demo-2", "--set=kitti_config.val_split=50")
    slim.run("dataset_convert", "-d", "demo_convert.txt", *other)
    assert "match two conversions" in slim.train("-r", "run", status=255)


def test_taos_split_by_name_keeps_its_frames_too(project):
    for part, extension in (("images", "png"), ("labels", "txt")):
        for index in range(10):
            folder = project.folder / "data" / part
            shutil.copy(folder / f"{index:06}.{extension}", folder / f"later{index}.{extension}")
    output = project.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    assert "Kept 2 frames" in output


def test_a_pruned_model_stays_pruned_without_load_graph(finished):
    finished.edit("train", "load_graph: true", "")
    finished.train("-r", "again", PRETRAINED + MODEL, "--set=training_config.num_epochs=1")
    finished.train("-r", "again", PRETRAINED + MODEL)
    deeper = ("-r", "deeper", PRETRAINED + MODEL, "--set=model_config.num_layers=34")
    assert "pruned model of another network" in finished.train(*deeper, status=255)
    pruned, again = read_weights(finished / MODEL), read_weights(finished.model("again"))
    assert {name: each.shape for name, each in again.items()} == {
        name: each.shape for name, each in pruned.items()
    }


@pytest.mark.parametrize("engine_is_here", [True, False])
def test_a_new_model_under_an_old_name_gets_a_new_engine(finished, engine_is_here):
    old = finished.export("out/a.onnx", model="run/model.epoch-0.hdf5")["property"]
    if engine_is_here:
        shutil.rmtree(finished / "out")
        (finished / "out").mkdir()
        (finished / "out" / old["model-engine-file"]).write_text("an engine")
    else:
        (finished / "out/a.onnx").unlink()
    new = finished.export("out/a.onnx")["property"]
    assert new["model-engine-file"] != old["model-engine-file"]
    # DeepStream names the engine that it builds after the ONNX file, in this way.
    assert new["model-engine-file"] == new["onnx-file"] + "_b1_gpu0_fp32.engine"
    assert (finished / "out" / new["onnx-file"]).read_bytes() == (
        finished / "out/a.onnx"
    ).read_bytes()


def test_a_new_export_leaves_no_config_or_copy_of_an_old_model(finished):
    for model in ("run/model.epoch-0.hdf5", MODEL):
        finished.export("out/a.onnx", model=model)
        (finished / "out/a.onnx").unlink()
    finished.run("export", "-m", "run/model.epoch-0.hdf5", "-o", "out/a.onnx")
    assert [path.name for path in (finished / "out").glob("*.onnx")] == ["a.onnx"]
    assert not (finished / "out/a_nvinfer.txt").exists()


def test_a_resume_compares_fields_and_not_their_text(finished):
    (finished / "data").rename(finished / "preprocessing")
    finished.edit("train", '/data"', '/preprocessing"')
    assert "no longer count" not in finished.train(
        "-r", "run", "--set=training_config.num_epochs=3"
    )

    best = (finished / "run/weights/model_best.hdf5").read_bytes()
    finished.edit("train", "value: 0.5", "value: 0.9")
    assert "no longer count" in finished.train("-r", "run", "--set=training_config.num_epochs=4")
    assert (finished / "run/weights/model_best.to-epoch-3.hdf5").read_bytes() == best
