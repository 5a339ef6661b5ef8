"""Folders shaped like real exports: init reads each rightly, or says what it cannot tell."""

import json
import shutil
from urllib.parse import quote

import pytest
from labelled_folders import (
    CLASSES,
    HEIGHT,
    WIDTH,
    Folder,
    assert_drawn,
    assert_sets,
    numbered,
    turned,
)
from PIL import ImageEnhance, ImageOps

# Each format's writer, and where it puts the labels.
FORMATS = {
    "kitti": "labels",
    "yolo": "labels",
    "voc": "labels",
    "labelme": "labels",
    "coco": "annotations/result.json",
    "cvat": "annotations.xml",
    "label_studio": "project-7.json",
}
TEN = numbered("images/part{}.png", 10)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def label(folder, form, frames):
    folder.write("classes.txt", "\n".join(CLASSES))
    return getattr(folder, form)(FORMATS[form], frames)


@pytest.mark.parametrize("form", FORMATS)
def test_previews_masks_and_depth_maps_are_not_trained_on(folder, form):
    frames = label(folder, form, folder.photos(TEN))
    others = [f"{top}/part{i}.png" for top in ("annotated", "depth", "masks") for i in range(10)]
    folder.photos(others)
    assert_drawn(folder.init(), frames)
    assert folder.left_out() == set(others)
    assert len(folder.log.splitlines()) <= 10

    # The same holds if the real images' folder has a name of its own.
    (folder.folder / "data/images").rename(folder.folder / "data/line_3")
    shutil.rmtree(folder.folder / "out")
    assert_drawn(folder.init(), {k.replace("images", "line_3"): v for k, v in frames.items()})


def test_two_cameras_need_a_flag(folder):
    folder.photos(numbered("north/{}.png", 5))
    frames = folder.kitti("labels", folder.photos(numbered("south/{}.png", 5)))
    assert "both north and south; choose with --images" in folder.refusal()
    assert_drawn(folder.init("--images", "south"), frames)


def test_the_size_in_the_labels_tells_two_folders_apart(folder):
    frames = folder.coco("all.json", folder.photos(numbered("a/{}.png", 5)))
    for path in frames:
        folder.save(path.replace("a/", "b/"), folder.open(path).resize((48, 32)))
    assert_drawn(folder.init(), frames)


def test_two_sets_of_labels_need_a_flag_unless_they_agree(folder):
    frames = folder.kitti("first", folder.photos(TEN))
    folder.voc("as_xml", frames)
    assert_drawn(folder.init(), frames)
    fewer = folder.voc("as_xml", {image: boxes[:1] for image, boxes in frames.items()})
    assert "first and the voc labels in as_xml differ; choose with --format" in folder.refusal()
    folder.kitti("second", fewer)
    assert "both first and second; choose with --labels" in folder.refusal("--format", "kitti")
    assert_drawn(folder.init("--labels", "data/second"), fewer)


def test_folders_pair_by_their_words(folder):
    frames = {}
    for time, count in (("dawn", 4), ("dusk", 6)):
        frames |= folder.kitti(
            f"labels_{time}", folder.photos(numbered(f"img_{time}/{{}}.png", count))
        )
    assert_drawn(folder.init(), frames)


def test_label_folders_may_share_a_folder_of_images(folder):
    sets = [
        folder.kitti("labels/train", folder.photos(TEN[:7])),
        folder.kitti("labels/val", folder.photos(TEN[7:])),
    ]
    assert_sets(folder.init(), sets)


def test_one_file_for_several_folders_passes_over_the_previews(folder):
    frames = folder.photos(numbered("a/images/a{}.png", 5) + numbered("b/images/b{}.png", 5))
    folder.photos(["previews/" + path.rpartition("/")[2] for path in frames])
    folder.coco("all.json", frames)
    assert_drawn(folder.init(), frames)


def test_one_file_may_list_a_few_images_of_each_folder(folder):
    frames = {}
    for site in "abc":
        folder.photos(numbered(f"{site}/{site}{{}}.png", 5, 2))
        frames |= folder.photos(numbered(f"{site}/{site}{{}}.png", 2))
    folder.coco("all.json", frames)
    assert_drawn(folder.init(), frames)


@pytest.mark.parametrize("masks", ["gt", "annotations"])
def test_masks_beside_the_labels_are_not_trained_on(folder, masks):
    frames = folder.voc("annotations", folder.photos(numbered("raw/{}.png", 5)))
    folder.photos(numbered(masks + "/{}.png", 5))
    assert_drawn(folder.init(), frames)


def test_labels_without_images_do_not_take_others(folder):
    frames = folder.kitti("cam1/labels", folder.photos(numbered("cam1/images/{}.png", 5)))
    others = folder.kitti("cam2/labels", folder.photos(numbered("cam3/images/{}.png", 5)))
    folder.kitti("cam4/labels", {"lost.png": [("bolt", 1, 1, 9, 9)]})
    assert_drawn(folder.init(), frames)
    assert folder.left_out() == {
        *others,
        *numbered("cam2/labels/{}.txt", 5),
        "cam4/labels/lost.txt",
    }


def test_entries_for_a_missing_folder_do_not_take_anothers_images(folder):
    frames = folder.photos(numbered("batch1/{}.png", 5))
    folder.photos(["batch1/7.png"])
    folder.coco("all.json", frames | {"batch2/7.png": [("bolt", 1, 1, 9, 9)]}, whole_paths=True)
    assert_drawn(folder.init(), frames)


def test_one_label_file_for_two_images_is_refused(folder):
    folder.kitti("labels", folder.photos(numbered("mon/{}.png", 5) + numbered("tue/{}.png", 5, 4)))
    assert "fits 4.png in both mon and tue" in folder.refusal()


def test_a_class_list_that_contradicts_the_yaml_file_is_refused(folder):
    sets = folder.ultralytics()
    folder.write("labels/val/classes.txt", "washer\nbolt")
    assert "labels/val/classes.txt and data.yaml" in folder.refusal()
    assert_sets(folder.init("--classes", "data.yaml"), sets)


def test_another_datasets_classes_are_not_borrowed(folder):
    folder.yolo("labels", folder.photos(TEN))
    folder.write("yolov5/data/coco128.yaml", {"train": "train2017", "names": ["person", "bicycle"]})
    assert "about other data; choose a list with --classes" in folder.refusal()


def test_track_ids_are_not_scores_and_scored_labels_can_be_asked_for(folder):
    folder.write("classes.txt", "\n".join(CLASSES))
    frames = folder.yolo("a", folder.photos(numbered("a/a{}.png", 4)))
    frames |= folder.yolo("b", folder.photos(numbered("b/b{}.png", 4)), ending=" 7")
    assisted = folder.yolo("c", folder.photos(numbered("c/c{}.png", 4)), ending=" 0.9")
    assert_drawn(folder.init(), frames)
    assert_drawn(folder.init("--labels", "a", "b", "c"), frames | assisted)


def test_predictions_without_scores_are_not_labels(folder):
    frames = label(folder, "yolo", folder.photos(TEN))
    top = "runs/detect/predict"
    folder.yolo(top + "/labels", folder.photos(numbered(top + "/new{}.png", 4)))
    assert_drawn(folder.init(), frames)


def test_labelme_polygons_of_one_group_are_one_object(folder):
    piece = {"label": "bolt", "shape_type": "polygon"}
    shapes = [
        piece | {"group_id": group, "points": [[x, 10], [x + 9, 10], [x, 30]]}
        for group, x in ((1, 5), (None, 70), (1, 40))
    ]
    for path in folder.photos(TEN):
        folder.write(path.replace(".png", ".json"), {"shapes": shapes})
    boxes = [("bolt", 5, 10, 49, 30), ("bolt", 70, 10, 79, 30)]
    assert_drawn(folder.init(), dict.fromkeys(TEN, boxes))


def test_coco_classes_go_by_their_ids(folder):
    folder.coco("all.json", folder.photos(TEN), classes=("washer", "bolt"))
    content = json.loads((folder.folder / "data/all.json").read_text())
    folder.write("all.json", content | {"categories": content["categories"][::-1]})
    folder.init()
    assert folder.classes() == ["washer", "bolt"]


def test_label_studios_local_paths_are_unescaped(folder):
    frames = folder.photos(numbered("cam 1/{}.png", 4) + numbered("cam 2/{}.png", 4))
    folder.label_studio("export.json", frames)
    tasks = json.loads((folder.folder / "data/export.json").read_text())
    for task, path in zip(tasks, frames, strict=True):
        task["data"]["image"] = "/data/local-files/?d=" + quote(path.replace("/", "\\"))
    folder.write("export.json", tasks)
    assert_drawn(folder.init(), frames)


def test_the_last_annotation_in_json_min_counts(folder):
    frames = {path: [("bolt", 48, 16, 72, 32)] for path in folder.photos(TEN)}
    box = {"y": 25, "width": 25, "height": 25, "rectanglelabels": ["bolt"]}
    box |= {"original_width": WIDTH, "original_height": HEIGHT}
    tasks = [
        {"image": path, "annotation_id": x, "label": [box | {"x": x}]}
        for path in frames
        for x in (10, 50)
    ]
    folder.write("export.json", tasks)
    assert_drawn(folder.init(), frames)
    assert "twice" not in folder.log


def test_the_datasets_own_class_list_beats_stock_ones(folder):
    folder.write("data/coco.names", "person\nbicycle\n")
    folder.write("cfg/cars.yaml", {"train": "images/other", "names": ["car", "bus"]})
    folder.write("data/obj.names", "\n".join(CLASSES))
    frames = folder.yolo("data/obj", folder.photos(numbered("data/obj/{}.png", 5)))
    assert_drawn(folder.init(), frames)
    folder.write("data/more.names", "a\nb\n")
    assert "choose with --classes" in folder.refusal()
    assert_drawn(folder.init("--classes", "data/obj.names"), frames)


def test_each_folder_is_read_by_its_own_class_list(folder):
    frames = {}
    for day, classes in (("mon", CLASSES), ("tue", CLASSES[::-1])):
        folder.write(f"{day}/classes.txt", "\n".join(classes))
        frames |= folder.yolo(day, folder.photos(numbered(f"{day}/{day}{{}}.png", 4)), classes)
    assert_drawn(folder.init(), frames)
    assert folder.classes() == list(CLASSES)


@pytest.mark.parametrize("form", ["coco", "voc", "cvat", "label_studio"])
def test_a_rotated_box_gives_its_bounds(folder, form):
    frames = folder.photos(TEN)
    attribute = (
        "<attributes><attribute><name>rotation</name><value>25</value></attribute></attributes>"
    )
    extra = {"coco": {"attributes": {"rotation": 25}}, "voc": {"extra": attribute}}
    getattr(folder, form)(FORMATS[form], frames, **extra.get(form, {"rotation": 25}))
    about_corner = form == "label_studio"
    want = {
        image: [turned(box, 25, box[1:3] if about_corner else None) for box in boxes]
        for image, boxes in frames.items()
    }
    assert_drawn(folder.init(), want)


def test_a_detectors_output_is_not_labels(folder):
    frames = folder.coco("truth.json", folder.photos(TEN))
    guesses = {image: boxes[:1] for image, boxes in frames.items()}
    folder.coco("annotations.json", guesses, score=0.7)
    folder.kitti("labels", guesses, " 0.7")
    folder.yolo("runs/labels", guesses, ending=" 0.7")
    assert_drawn(folder.init(), frames)
    assert {"annotations.json", "labels/part0.txt", "runs/labels/part0.txt"} <= folder.left_out()


def test_classes_keep_their_spelling_and_numbers(folder):
    classes = ("Wing Nut", "unused", "bolt")
    sets = folder.ultralytics(classes=classes)
    assert_sets(folder.init(), sets)
    assert folder.classes() == list(classes)


def test_kitti_names_may_have_spaces(folder):
    frames = folder.kitti("labels", folder.photos(TEN, ("Wing Nut", "M 6 bolt")))
    assert_drawn(folder.init(), frames)
    assert folder.classes() == ["M 6 bolt", "Wing Nut"]


def test_classes_that_differ_by_case_are_refused(folder):
    folder.ultralytics(classes=("Pawn", "pawn"))
    assert 'data.yaml: the classes "Pawn" and "pawn" differ' in folder.refusal()


@pytest.mark.parametrize("other", ["e\u0301crou m8", "écrou\u00a0m8", "Écrou m8", "écrou m8\u200b"])
def test_classes_that_only_look_the_same_are_refused(folder, other):
    folder.labelme("labels", folder.photos(TEN, ("écrou m8", other)))
    assert "give them one spelling" in folder.refusal()


def test_an_empty_export_is_named(folder):
    folder.photos(TEN)
    folder.write("export.json", "")
    assert "export.json: it is empty" in folder.refusal()


def test_a_misspelt_class_is_named_with_its_file(folder):
    folder.voc("images", folder.photos(TEN) | folder.photos(["images/slip.png"], ["wahser"]))
    folder.init()
    assert 'images/slip.png. Is it a slip for "washer"' in folder.log


def test_fractions_in_place_of_pixels_are_refused(folder):
    folder.kitti("labels", folder.photos(TEN) | {"part3.png": [("bolt", 0.1, 0.2, 0.4, 0.5)]})
    assert "part3.txt:1: the box 0.1 0.2 0.4 0.5 looks like fractions" in folder.refusal()


def test_escaped_and_prefixed_label_names_are_paired(folder):
    frames = folder.photos(numbered("images/café {}.png", 5))
    label(folder, "yolo", {"0badcafe-" + quote(k[7:]): boxes for k, boxes in frames.items()})
    assert_drawn(folder.init(), frames)


def test_a_name_in_another_unicode_form_is_refused(folder):
    frames = folder.photos([*TEN, "images/caf\u00e9.png"])
    label(folder, "yolo", {k.replace("\u00e9", "e\u0301"): boxes for k, boxes in frames.items()})
    assert "in another encoding" in folder.refusal()


def test_a_yaml_file_chooses_the_folders(folder):
    folder.ultralytics("draft/")
    training, validation = folder.ultralytics("final/")
    for top in ("draft", "final"):
        (folder.folder / "data" / top / "data.yaml").unlink()
    keys = {"path": "/home/x/final", "train": ["images/train", "empty"], "val": "images/val"}
    folder.write("data.yaml", keys | {"names": CLASSES})
    training |= folder.photos(numbered("final/empty/{}.png", 2), ())
    assert_sets(folder.init(), [training, validation])
    assert "draft/labels/val/val0.txt" in folder.left_out()


def test_two_exports_each_keep_their_split(folder):
    first, second = folder.ultralytics("may/", "a"), folder.ultralytics("june/", "b")
    assert_sets(folder.init(), [a | b for a, b in zip(first, second, strict=True)])


def test_images_that_a_list_omits_are_named(folder):
    frames = folder.coco("result.json", folder.photos(TEN))
    folder.photos(["images/floor.png"])
    assert_drawn(folder.init(), frames)
    assert "images/floor.png" in folder.log


def test_a_splits_word_within_a_name_makes_no_split(folder):
    frames = {}
    for name in ("flask", "test_tube", "train_set_box"):
        frames |= folder.voc(name, folder.photos(numbered(f"{name}/{name}{{}}.png", 4), [name]))
    assert_drawn(folder.init(), frames)
    assert folder.classes() == ["flask", "test_tube", "train_set_box"]


def test_copies_of_a_scene_stay_on_one_side(folder):
    frames = folder.photos(TEN)
    for number, image in enumerate(TEN):
        mirrored = ImageEnhance.Brightness(ImageOps.mirror(folder.open(image))).enhance(1.1)
        folder.save(f"images/upload{number}x.jpg", mirrored)
        frames[f"images/upload{number}x.jpg"] = frames[image]
    folder.kitti("labels", frames)
    training, validation = folder.init()
    assert_drawn([training, validation], frames)
    for number, image in enumerate(TEN):
        assert (image in training) == (f"images/upload{number}x.jpg" in training)


def test_a_leak_in_the_users_split_is_named(folder):
    training, _ = folder.ultralytics()
    folder.save("images/val/again.png", folder.open("images/train/train1.png"))
    folder.yolo("labels/val", {"again.png": training["images/train/train1.png"]})
    folder.init()
    assert "images/val/again.png (images/train/train1.png)" in folder.log


def test_only_cvat_may_omit_an_empty_kitti_file(folder):
    frames = folder.kitti("label_2", folder.photos(numbered("image_2/{}.png", 6)))
    empty = folder.photos(["image_2/empty.png"], ())
    assert "there is no label file" in folder.refusal()
    folder.kitti("label_2", frames, " 1.0")
    assert_drawn(folder.init(), frames | empty)


def test_loose_coco_numbers_are_read(folder):
    frames = folder.coco("all.json", folder.photos(TEN))
    coco = json.loads((folder.folder / "data/all.json").read_text())
    coco["images"][0] |= {"width": None, "height": None}
    coco["images"][1] |= {"width": str(WIDTH), "height": str(HEIGHT)}
    del coco["images"][2]["width"]
    first, second, third = coco["annotations"][:3]
    first["image_id"] = float(first["image_id"])
    second |= {"bbox": list(map(str, second["bbox"])), "category_id": str(second["category_id"])}
    x, y, width, height = third.pop("bbox")
    third["segmentation"] = [[x, y, x + width, y, x, y + height]]
    folder.write("all.json", coco)
    assert_drawn(folder.init(), frames)


def test_three_images_train_every_class(folder):
    for name, classes in (("a", ["bolt"]), ("b", ["bolt", "nut"]), ("c", ["bolt", "pin"])):
        folder.kitti("labels", folder.photos([f"images/{name}.png"], classes))
    folder.init()
    assert folder.classes() == ["bolt", "nut", "pin"]


@pytest.mark.parametrize("form", ["coco", "voc"])
def test_crowds_and_difficult_objects_are_not_counted(folder, form):
    frames = label(folder, form, folder.photos(TEN, ["bolt", "bolt"]))
    if form == "coco":
        file = folder.folder / "data" / FORMATS[form]
        file.write_text(file.read_text().replace('"image_id": 0,', '"image_id": 0, "iscrowd": 1,'))
    else:
        folder.voc("labels", {TEN[0]: frames[TEN[0]]}, "<difficult>1</difficult>")
    folder.init()
    counts = folder.log.partition("Classes     bolt ")[2].split()[0]
    assert sum(map(int, counts.split("/"))) == 18


def test_masks_that_are_all_marked_as_crowds_are_objects(folder):
    folder.coco("all.json", folder.photos(TEN), iscrowd=1)
    folder.init()
    assert "bolt 8/2, washer 8/2" in folder.log


def test_a_project_moves_with_its_data(folder, tmp_path_factory):
    folder.kitti("labels", folder.photos(TEN))
    folder.init()
    for spec in (folder.folder / "out").glob("*.txt"):
        assert str(folder.folder) not in spec.read_text()
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for name in ("data", "out"):
        shutil.move(folder.folder / name, elsewhere / name)
    assert "has passed the check" in folder.run("check", "-e", elsewhere / "out/train.txt")
