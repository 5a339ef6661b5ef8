"""Compares a short run's stored batch-norm statistics with those of the whole training set.

    norm_statistics.py BCCD [--epochs N] [NETWORK...]

BCCD is the folder of accuracy.py, after its conversion. PyTorch measures the statistics afresh on
every training image, once augmented as the modern recipe does and once plain. `evaluate` scores the
model with each set of statistics.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path
from random import Random
from typing import Any

import cv2
import h5py
import numpy as np
import torch
from workload import PROGRAM, ROOT, overrides, run

NETWORKS = {
    "resnet10": (),
    "mobilenet_v1": ("model_config.arch=mobilenet_v1", "model_config.num_layers=0"),
    "mobilenet_v2": ("model_config.arch=mobilenet_v2", "model_config.num_layers=0"),
}
BATCH = 16


def read_image(path: Path, size: tuple[int, int], random: np.random.Generator | None) -> Any:
    image = cv2.resize(np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)), size)
    if random is None:
        return image
    zoom = np.exp(random.uniform(-0.25, 0.25)) * np.array([random.choice([-1, 1]), 1])
    shift = np.divide(size, 2) * (1 - zoom) + random.uniform(-0.1, 0.1, 2) * min(size)
    return cv2.warpAffine(image, np.c_[np.diag(zoom), shift], size, borderValue=(128, 128, 128))


def measure_afresh(model: Path, random: np.random.Generator | None) -> Path:
    sys.path.append(str(ROOT / "tests/oracles"))
    from torch_model import TorchModel  # type: ignore[import-not-found,unused-ignore]

    network = TorchModel(model)
    network.weights = {key: values.detach().float() for key, values in network.weights.items()}
    _, height, width = network.input_shape
    paths = sorted(Path("train/images").iterdir())
    Random(0).shuffle(paths)
    for count, first in enumerate(range(0, len(paths) - BATCH + 1, BATCH)):
        for layer in network.layers:
            # This momentum turns the moving average into a plain mean over the batches.
            layer["config"]["momentum"] = count / (count + 1)
        pixels = [read_image(path, (width, height), random) for path in paths[first:][:BATCH]]
        network.train_forward(torch.tensor(np.stack(pixels)).permute(0, 3, 1, 2) / 255, {})

    copy = model.with_name("plain.hdf5" if random is None else "augmented.hdf5")
    with h5py.File(shutil.copy(model, copy), "r+") as file:
        for (layer, name), values in network.weights.items():
            if name.startswith("moving"):
                file[f"model_weights/{layer}/{layer}/{name}:0"][()] = values.numpy()
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--epochs", type=int, default=3)
    flags = parser.parse_args()

    os.environ.pop("DATA_BASE_PATH", None)
    os.chdir(flags.data)
    print("network", "stored", "augmented", "plain", sep="\t")
    for name in flags.networks:
        settings = ("extensions.recipe=MODERN", f"training_config.num_epochs={flags.epochs}")
        spec = ["-e", "specs/train.txt", *overrides(*settings, *NETWORKS[name])]
        results = Path(f"statistics_{name}_{flags.epochs}")
        run([PROGRAM, "train", "-r", results, *spec])
        models = [results / "weights/model.hdf5"]
        models += [measure_afresh(models[0], each) for each in (np.random.default_rng(0), None)]
        scores = [run([PROGRAM, "evaluate", "-m", model, *spec]) for model in models]
        print(
            name, *(f"{each.mean_average_precision:.1f}" for each in scores), sep="\t", flush=True
        )


if __name__ == "__main__":
    main()
