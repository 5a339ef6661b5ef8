"""A tiny project that trains in a second or two, and ways to run the executable in it."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
BIN = BUILD / "bin"
# The build's environment has ffmpeg, since OpenCV depends on it.
PATH = f"{os.environ['PATH']}:{ROOT / '.env/bin'}"

# Settings for a tiny run, on 16 training and 4 validation frames, with an output grid of 3x2 cells.
TINY = {
    "augmentation_config.preprocessing.output_image_width": 48,
    "augmentation_config.preprocessing.output_image_height": 32,
    "augmentation_config.preprocessing.enable_auto_resize": "true",
    "augmentation_config.spatial_augmentation.translate_max_x": 2,
    "augmentation_config.spatial_augmentation.translate_max_y": 2,
    "training_config.num_epochs": 2,
    "training_config.visualizer.enabled": "false",
}
SLIM = {
    "model_config.pretrained_model_file": ROOT / "tests/data/vectors/keras/resnet18_pruned.hdf5",
    "model_config.load_graph": "true",
}
EPOCHS = "training_config.num_epochs"
BATCH = "training_config.batch_size_per_gpu"
ACCUMULATE = "extensions.accumulate_steps"
RECIPE = "extensions.recipe"
VISUALIZER = "training_config.visualizer.enabled"
AUTO_WEIGHTING = "cost_function_config.enable_autoweighting"
ARCH = "model_config.arch"
PRETRAINED = "model_config.pretrained_model_file"
WIDTH = "augmentation_config.preprocessing.output_image_width"
HEIGHT = "augmentation_config.preprocessing.output_image_height"
VERSION_2 = {RECIPE: "MODERN", "extensions.recipe_version": 2}
PYRAMID = {**VERSION_2, ARCH: "pyramid_small", "model_config.num_layers": 0}


def read_weights(path):
    """Maps each weight's name in a model file to its values."""
    with h5py.File(path) as file:
        groups = file["model_weights"].values()
        return {
            name.decode(): group[name][()]
            for group in groups
            for name in group.attrs["weight_names"]
        }


def fraction_apart(start, first, second):
    """Returns the distance between two models, divided by how far the first moved from `start`."""
    start, first, second = map(read_weights, (start, first, second))
    apart = np.concatenate([(first[name] - second[name]).ravel() for name in first])
    moved = np.concatenate([(first[name] - start[name]).ravel() for name in first])
    return np.linalg.norm(apart) / np.linalg.norm(moved)


def children_of(pid):
    """Returns the ids of the live child processes of `pid`."""
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if int(parent) == pid and state != "Z":
            children.append(int(stat.parent.name))
    return sorted(children)


def ranks_of(launcher):
    """Returns the process ids of a launcher's ranks, in the order that mpirun started them."""
    return [rank for mpirun in children_of(launcher.pid) for rank in children_of(mpirun)]


def read_until(process, text):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"no {text!r} in:\n" + "".join(lines))


def without_error_tables(output):
    """Cuts the output of `evaluate` before the tables whose rows look like those of the scores."""
    return output.partition("AP50 lost")[0]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.device = "cpu"
        self.settings = dict(TINY)
        # Offline and with an empty cache, init makes the same choices on every machine.
        self.environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": os.devnull}
        self.environment.pop("DATA_BASE_PATH", None)
        self.environment["PATH"] = PATH

    def overrides(self, settings=None):
        fields = self.settings | (settings or {})
        # The modern recipe sets its own translation augmentation.
        if fields.get(RECIPE) == "MODERN":
            fields = {field: value for field, value in fields.items() if "translate" not in field}
        return [f"{field}={value}" for field, value in fields.items()]

    def command(self, task, *arguments, settings=None):
        """Returns the command line for `task`, with the project's spec, device and settings."""
        overrides = [f"--set={override}" for override in self.overrides(settings)]
        spec = ("-e", "demo_train.txt", "--device", self.device)
        return [BIN / "detectnet_v2", task, *spec, *arguments, *overrides]

    def spawn(self, command, **options):
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options},
        )

    def finish(self, command, status=0):
        """Runs a command to its end, and returns its output."""
        with self.spawn(command) as process:
            try:
                output = process.communicate(timeout=300)[0]
            finally:
                process.kill()
        assert process.returncode == status, output
        return output

    def run(self, *arguments, status=0):
        return self.finish([BIN / "detectnet_v2", *arguments], status)

    def result(self, *arguments, status=0):
        """Runs a command with --json, and returns its result or, after a failure, its error."""
        with self.spawn(
            [BIN / "detectnet_v2", *arguments, "--json"], stderr=subprocess.PIPE
        ) as process:
            output, log = process.communicate(timeout=300)
        document = json.loads(output)
        assert document["command"] == arguments[0]
        assert process.returncode == document["exit_status"] == status, log
        assert (document["error"] is None) == (status == 0)
        return document["error"] or document["result"]

    def start(self, *arguments, settings=None, **options):
        return self.spawn(self.command("train", *arguments, settings=settings), **options)

    def train(self, *arguments, settings=None, status=0):
        return self.finish(self.command("train", *arguments, settings=settings), status)

    def evaluate(self, *arguments, settings=None, status=0):
        return self.finish(self.command("evaluate", *arguments, settings=settings), status)

    def model(self, results):
        return self.folder / results / "weights" / "model.hdf5"

    def status(self, results):
        lines = (self.folder / results / "status.json").read_text().splitlines()
        return [json.loads(line) for line in lines]
