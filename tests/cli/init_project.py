"""A project as `init` writes it, for drawn frames of three classes, which trains in a second."""

import configparser
import re
import shutil

from label_copies import read_records
from project import BIN, SLIM, Project, without_error_tables

CLASSES = ["cone", "crate", "disc"]
MODEL = "run/weights/model.hdf5"
INPUT = "augmentation_config.preprocessing"
HANDLERS = "bbox_handler_config.classwise_bbox_handler_config"
LINE = "{} 0 0 0 {} {} {} {} 0 0 0 0 0 0 0\n"


def sets(**fields):
    """Returns --set flags for fields of the preprocessing block."""
    return [f"--set={INPUT}.{name}={value}" for name, value in fields.items()]


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class InitProject(Project):
    def __init__(self, folder, frames, count=20):
        """Starts with `count` of the drawn `frames`; add_frames() adds more of them later."""
        super().__init__(folder)
        self.spare = sorted(frames.glob("images/*"))
        for part in ("images", "labels"):
            (folder / "data" / part).mkdir(parents=True)
        self.add_frames(count)

    def __truediv__(self, name):
        return self.folder / name

    def add_frames(self, count, prefix=""):
        for image in self.spare[:count]:
            label = image.parent.with_name("labels") / f"{image.stem}.txt"
            shutil.copy(image, self / f"data/images/{prefix}{image.name}")
            shutil.copy(label, self / f"data/labels/{prefix}{label.name}")
        del self.spare[:count]

    def init(self, *flags):
        """Runs init, then shrinks the run and the network, and lowers the thresholds to match."""
        output = self.run("init", "--data", "data", "-o", "project", "--from_scratch", *flags)
        pretrained = SLIM["model_config.pretrained_model_file"]
        slim = f'pretrained_model_file: "{pretrained}" load_graph: true arch: "resnet"'
        self.edit("train", r'arch: "\w+"', slim)
        self.edit("train", r"num_epochs: \d+", "num_epochs: 2")
        self.edit("train", r"(epoch|during_training): \d+", r"\1: 1")
        self.edit("train", r"width: 128 (\w+): 96", r"width: 64 \1: 48")
        self.edit("inference", r"# (\w+_confidence_threshold): \S+", r"\1: 0.001")
        self.edit("inference", r"coverage_threshold: \S+", "coverage_threshold: 0.001")
        return output

    def edit(self, spec, pattern, replacement):
        path = self / f"project/{spec}.txt"
        text, count = re.subn(pattern, replacement, path.read_text())
        assert count, pattern
        path.write_text(text)

    def convert(self, *flags, status=0):
        command = ("dataset_convert", "-d", "project/convert.txt", "-o", "project/records/data")
        return self.run(*command, *flags, status=status)

    def command(self, task, *arguments, settings=None):
        return [BIN / "detectnet_v2", task, "-e", "project/train.txt", "--device=cpu", *arguments]

    def fold(self, number):
        return read_records(self / f"project/records/data-fold-00{number}-of-002")

    def label_of(self, image):
        return (self / "data/labels" / image).with_suffix(".txt")

    def detect(self, *flags, model=MODEL, images="data/images", into=None):
        """Runs inference, and returns each image's label lines as lists of words."""
        folder = self / (into or f"found-{len(list(self.folder.glob('found-*')))}")
        spec = ("-e", "project/inference.txt", "-m", model, "--device=cpu")
        self.run("inference", *spec, "-i", images, "-r", folder, *flags)
        return {
            path.stem: [line.split() for line in path.read_text().splitlines()]
            for path in folder.glob("labels/*")
        }

    def export(self, onnx, *flags, model=MODEL):
        """Exports a model, and returns its parsed DeepStream config."""
        self.run("export", "-m", model, "-o", onnx, "--gen_ds_config", *flags)
        config = configparser.ConfigParser(interpolation=None)
        config.read(self / onnx.replace(".onnx", "_nvinfer.txt"))
        return config


def mean_ap(output):
    return float(re.findall(r"Mean average_precision \(in %\): (\S+)", output)[-1])


def labels_scored(output):
    """Returns the number of labels scored for each class, from the table of `evaluate`."""
    rows = re.findall(r"^  (\w+) +(\d+) +\d+ ", without_error_tables(output), re.MULTILINE)
    return {name: int(count) for name, count in rows}
