"""Copies of a KITTI dataset in the other formats, and a reader of records, to compare them."""

import json
import struct
from xml.etree import ElementTree

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from PIL import Image


def read_kitti(folder):
    """Maps each image to its boxes, as (class, left, top, right, bottom)."""
    frames = {}
    for image in sorted((folder / "images").iterdir()):
        lines = (folder / "labels" / f"{image.stem}.txt").read_text().splitlines()
        frames[image] = [(f[0], *map(float, f[4:8])) for f in map(str.split, lines)]
    return frames


def class_names(sets):
    return sorted({b[0] for frames in sets.values() for boxes in frames.values() for b in boxes})


def link(image, folder):
    """Puts the image in the folder, and returns its size."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / image.name).symlink_to(image)
    with Image.open(image) as opened:
        return opened.size


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def write_coco(root, sets):
    names = class_names(sets)
    for split, frames in sets.items():
        images, annotations = [], []
        for image, boxes in frames.items():
            width, height = link(image, root / f"{split}2017")
            number = len(images)
            images.append({"id": number, "file_name": image.name, "width": width, "height": height})
            for name, x1, y1, x2, y2 in boxes:
                ids = {"id": len(annotations), "image_id": number, "category_id": names.index(name)}
                annotations.append({**ids, "bbox": [x1, y1, x2 - x1, y2 - y1]})
        categories = [{"id": i, "name": name} for i, name in enumerate(names)]
        content = {"images": images, "annotations": annotations, "categories": categories}
        write(root / f"annotations/instances_{split}2017.json", json.dumps(content))


def write_voc(root, sets):
    for split, frames in sets.items():
        write(root / f"ImageSets/Main/{split}.txt", "".join(f"{i.stem}\n" for i in frames))
        for image, boxes in frames.items():
            link(image, root / "JPEGImages")
            annotation = ElementTree.Element("annotation")
            for name, *corners in boxes:
                entry = ElementTree.SubElement(annotation, "object")
                ElementTree.SubElement(entry, "name").text = name
                bounds = ElementTree.SubElement(entry, "bndbox")
                for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True):
                    ElementTree.SubElement(bounds, tag).text = f"{value:g}"
            write(
                root / f"Annotations/{image.stem}.xml", ElementTree.tostring(annotation, "unicode")
            )


def write_yolo(root, sets):
    """Writes a YOLO dataset in the layout that Roboflow exports."""
    names = class_names(sets)
    paths = "".join(f"{split}: ../{split}/images\n" for split in sets)
    write(root / "data.yaml", f"{paths}nc: {len(names)}\nnames: {json.dumps(names)}\n")
    for split, frames in sets.items():
        for image, boxes in frames.items():
            width, height = link(image, root / split / "images")
            lines = [
                f"{names.index(name)} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
                f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
                for name, x1, y1, x2, y2 in boxes
            ]
            write(root / split / "labels" / f"{image.stem}.txt", "".join(lines))


def read_records(path, whole_paths=False):
    """Maps each image's name in a shard to its boxes, by protobuf's own parser."""

    def fields(message):
        return [field.data for field in UnknownFieldSet(Empty.FromString(message))]

    frames = {}
    content = path.read_bytes()
    while content:
        (length,) = struct.unpack_from("<Q", content)
        (example,) = fields(content[12 : 12 + length])
        content = content[16 + length :]
        features = {
            key.decode(): fields(fields(value)[0]) for key, value in map(fields, fields(example))
        }
        names = [name.decode() for name in features["target/object_class"]]
        corners = [
            struct.unpack(f"<{len(names)}f", b"".join(features[f"target/coordinates_{corner}"]))
            for corner in ("x1", "y1", "x2", "y2")
        ]
        name = features["frame/id"][0] + b"." + features["frame/extension"][0]
        name = name if whole_paths else name.rpartition(b"/")[2]
        frames[name.decode()] = list(zip(names, *corners, strict=True))
    return frames
