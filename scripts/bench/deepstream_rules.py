"""Scores an export as DeepStream's built-in parser would decode it, beside `evaluate`'s figure.

    deepstream_rules.py -e SPEC -m MODEL --images FOLDER [--set FIELD=VALUE]...

FOLDER holds the validation images. ONNX Runtime stands in for TensorRT, and the settings are those
of the config that `export --gen_ds_config` writes, which must ask for NMS.
"""

import argparse
import configparser
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from workload import PROGRAM, overrides, run

Array = NDArray[np.float32]


def iou(a: Array, b: Array) -> float:
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return float(shared / max(np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared, 1e-9))


def parse(
    coverage: Array, edges: Array, size: Array, settings: configparser.SectionProxy
) -> Iterator[tuple[float, Array]]:
    """Yields one class's scores and boxes, in pixels of the network's input."""
    stride = np.ceil(size / coverage.shape[::-1])
    cells = np.argwhere(coverage >= float(settings["pre-cluster-threshold"]))
    kept: list[Array] = []
    for row, column in sorted(cells, key=lambda cell: -coverage[cell[0], cell[1]]):
        anchor = stride * [column, row] + 0.5
        reach = 35 * edges[:, row, column]
        box = np.concatenate([anchor - reach[:2], anchor + reach[2:]])
        box = np.where(box >= np.tile(size, 2), np.tile(size, 2) - 1, np.maximum(box, 0))
        if (box[2:] < box[:2]).any():
            continue
        if all(iou(box, other) <= float(settings["nms-iou-threshold"]) for other in kept):
            kept.append(box)
            yield float(coverage[row, column]), box


def write_detections(model: Path, images: Path, folder: Path) -> None:
    config = configparser.ConfigParser(interpolation=None)
    config.read(model.with_name(f"{model.stem}_nvinfer.txt"))
    properties = config["property"]
    assert properties["cluster-mode"] == "2", "the config does not ask for NMS"
    names = model.with_name(properties["labelfile-path"]).read_text().splitlines()
    _, height, width = map(int, properties["infer-dims"].split(";"))
    size = np.array([width, height], np.float32)

    session = onnxruntime.InferenceSession(model)
    for image in images.iterdir():
        pixels = np.asarray(cv2.imread(str(image), cv2.IMREAD_COLOR_RGB))
        ratios = size / pixels.shape[1::-1]
        if properties.getboolean("maintain-aspect-ratio"):
            ratios[:] = ratios.min()
        columns, rows = np.rint(ratios * pixels.shape[1::-1]).astype(int)
        padding = ((0, height - rows), (0, width - columns), (0, 0))
        planes = np.pad(cv2.resize(pixels, (columns, rows)), padding).transpose(2, 0, 1)[None]
        scaled = planes.astype(np.float32) * np.float32(properties["net-scale-factor"])
        coverage, edges = session.run(
            properties["output-blob-names"].split(";"), {session.get_inputs()[0].name: scaled}
        )
        to_source = np.tile(1 / ratios, 2)
        with (folder / f"{image.stem}.txt").open("w") as file:
            for c, name in enumerate(names):
                settings = config[f"class-attrs-{c}"]
                for score, box in parse(
                    coverage[0, c], edges[0, 4 * c : 4 * c + 4], size, settings
                ):
                    print(name, 0, 0, 0, *(box * to_source), *[0] * 7, score, file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-e", dest="spec", required=True)
    parser.add_argument("-m", dest="model", required=True)
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--set", action="append", default=[])
    flags = parser.parse_args()

    evaluate = [PROGRAM, "evaluate", "-e", flags.spec, *overrides(*flags.set)]
    print(f"evaluate: {run([*evaluate, '-m', flags.model]).mean_average_precision:.2f}")
    with tempfile.TemporaryDirectory() as work:
        model, detections = Path(work, "model.onnx"), Path(work, "detections")
        run([PROGRAM, "export", "-m", flags.model, "-o", str(model), "--gen_ds_config"])
        detections.mkdir()
        write_detections(model, flags.images, detections)
        decoded = run([*evaluate, "--detections", str(detections)])
    print(f"DeepStream's rules: {decoded.mean_average_precision:.2f}")


if __name__ == "__main__":
    main()
