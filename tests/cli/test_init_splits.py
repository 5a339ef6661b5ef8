"""The splits that datasets already have, and images that must not count as empty."""

import shutil

import pytest
from labelled_folders import Folder, assert_drawn, assert_sets, numbered


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def three_sets(folder, names=("train", "val", "test")):
    return [folder.photos(numbered(name + "/{}.png", 3)) for name in names]


def test_one_coco_file_for_all_splits_keeps_them(folder):
    train, val, test = three_sets(folder)
    folder.coco("all.json", train | val | test, whole_paths=True)
    assert_sets(folder.init(), [train, val])
    assert folder.left_out() == set(test)


def test_the_subsets_of_a_cvat_project_are_its_split(folder):
    sets = three_sets(folder, ("images/Train", "images/Validation", "images/Test"))
    folder.cvat("annotations.xml", sets[0] | sets[1] | sets[2], subsets=True)
    assert_sets(folder.init(), sets[:2])


@pytest.mark.parametrize(
    "names",
    [
        ("TrainSet", "ValSet", "TestSet"),
        ("train", "dev", "test"),
        ("train/train", "val/train", "test/train"),
    ],
)
def test_folders_name_the_split(folder, names):
    sets = three_sets(folder, names)
    for name, frames in zip(names, sets, strict=True):
        folder.voc(name, frames)
    assert_sets(folder.init(), sets[:2])


@pytest.mark.parametrize(
    "names",
    [("val", "test"), ("Validation", "Test"), ("val_list", "test_list"), ("pets_val", "pets_test")],
)
def test_a_test_list_is_not_trained_on(folder, names):
    sets = [folder.voc("boxes", folder.photos(numbered("pics/{}.png", 3, n))) for n in (0, 3, 6)]
    folder.write(names[0] + ".txt", "\n".join(sets[1]))
    folder.write(names[1] + ".txt", "\n".join(sets[2]))
    assert_sets(folder.init(), sets[:2])
    assert folder.left_out() == set(sets[2])


def test_validation_images_are_taken_out_of_the_whole(folder):
    train, val = (folder.photos(numbered("images/{}.png", 4, first)) for first in (0, 4))
    folder.coco("all.json", train | val)
    folder.coco("val.json", val)
    assert_sets(folder.init(), [train, val])


def test_the_originals_of_a_copied_split_are_left_out(folder):
    originals = folder.kitti("labels", folder.photos(numbered("images/{}.png", 8)))
    sets = {"train": {}, "val": {}}
    for number, (path, boxes) in enumerate(originals.items()):
        split = "train" if number < 6 else "val"
        folder.save(f"{split}/{path}", folder.open(path))
        sets[split] |= folder.kitti(f"{split}/labels", {f"{split}/{path}": boxes})
    assert_sets(folder.init(), sets.values())


def test_each_tasks_list_names_its_own_images(folder):
    frames = {}
    for task in ("a", "b"):
        frames |= folder.yolo(f"{task}/obj", folder.photos(numbered(task + "/obj/{}.png", 4)))
        folder.write(f"{task}/obj.names", "bolt\nwasher")
        folder.write(f"{task}/train.txt", "\n".join(numbered("data/obj/{}.png", 4)))
    assert_drawn(folder.init(), frames)


def test_a_renamed_or_linked_validation_folder_is_found(folder):
    sets = folder.ultralytics(val="images/valid", test="images/test")
    folder.yolo("labels/test", folder.photos(numbered("images/test/{}.png", 3)))
    (folder.folder / "data/images/alias").symlink_to("val")
    assert_sets(folder.init(), sets)


def test_images_with_labels_of_another_format_are_not_empty(folder):
    sets = folder.ultralytics(train=["images/train", "images/extra"])
    others = folder.voc("xml", folder.photos(numbered("images/extra/e{}.png", 2)))
    others |= folder.voc("labels/train", folder.photos(["images/train/late.png"]))
    assert_sets(folder.init(), sets)
    assert folder.left_out() >= set(others)


def test_a_link_to_the_data_moves_with_the_project(folder, tmp_path_factory):
    folder.kitti("labels", folder.photos(numbered("images/{}.png", 10)))
    store = tmp_path_factory.mktemp("store")
    (folder.folder / "data").symlink_to(shutil.move(folder.folder / "data", store))
    folder.init()
    deeper = folder.folder / "a/b"
    deeper.mkdir(parents=True)
    for name in ("data", "out"):
        (folder.folder / name).rename(deeper / name)
    assert "has passed the check" in folder.run("check", "-e", deeper / "out/train.txt")
