"""Scores an export as DeepStream's built-in parser would decode it, beside `evaluate`'s figure.

    deepstream_rules.py -e SPEC -m MODEL --images FOLDER [--set FIELD=VALUE]... [EXPORT_FLAG]...

FOLDER holds the validation images. ONNX Runtime stands in for TensorRT, and the settings are those
of the config that `export --gen_ds_config` writes. `evaluate` gets the same thresholds and size.
It shares no code with the check in `export`, so each tests the other.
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
from workload import PROGRAM, input_size, overrides, run

Array = NDArray[np.float32]
FILTERS = {"0": cv2.INTER_NEAREST_EXACT, "1": cv2.INTER_LINEAR}  # by the value of scaling-filter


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


def read_config(model: Path) -> configparser.ConfigParser:
    config = configparser.ConfigParser(interpolation=None)
    config.read(model.with_name(f"{model.stem}_nvinfer.txt"))
    assert config["property"]["cluster-mode"] == "2", "the config does not ask for NMS"
    return config


def same_settings(config: configparser.ConfigParser, names: list[str]) -> list[str]:
    """Returns the flags that make `evaluate` cluster as the config does, at its size."""
    _, height, width = map(int, config["property"]["infer-dims"].split(";"))
    return input_size(width, height) + overrides(
        *(
            f"postprocessing_config.target_class_config[{name}].clustering_config={{"
            f"clustering_algorithm: NMS coverage_threshold: {group['pre-cluster-threshold']} "
            f"nms_iou_threshold: {group['nms-iou-threshold']}}}"
            for name, group in ((it, config[f"class-attrs-{c}"]) for c, it in enumerate(names))
        )
    )


def write_detections(
    model: Path, config: configparser.ConfigParser, names: list[str], images: Path, folder: Path
) -> None:
    properties = config["property"]
    channels, height, width = map(int, properties["infer-dims"].split(";"))
    size = np.array([width, height], np.float32)
    resizing = FILTERS[properties.get("scaling-filter", "0")]

    options = onnxruntime.SessionOptions()
    # Without VNNI, the default x86 kernels saturate at 16 bits, which INT8 hardware does not.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    for image in images.iterdir():
        pixels = np.asarray(cv2.imread(str(image), cv2.IMREAD_COLOR_RGB))
        ratios = size / pixels.shape[1::-1]
        if properties.getboolean("maintain-aspect-ratio"):
            ratios[:] = ratios.min()
        columns, rows = np.rint(ratios * pixels.shape[1::-1]).astype(int)
        padding = ((0, height - rows), (0, width - columns), (0, 0))
        pixels = cv2.resize(pixels, (columns, rows), interpolation=resizing)
        if channels == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]
        planes = np.pad(pixels, padding).transpose(2, 0, 1)[None]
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
    parser = argparse.ArgumentParser(usage=__doc__, allow_abbrev=False)
    parser.add_argument("-e", dest="spec", required=True)
    parser.add_argument("-m", dest="model", required=True)
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--threshold", help="replaces the config's; 0.01 gives the whole curve")
    parser.add_argument("--scaling_filter", choices=FILTERS, help="replaces the config's")
    flags, export_flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as work:
        model, detections = Path(work, "model.onnx"), Path(work, "detections")
        run([PROGRAM, "export", "-m", flags.model, "-o", model, "--gen_ds_config", *export_flags])
        config = read_config(model)
        names = model.with_name(config["property"]["labelfile-path"]).read_text().splitlines()
        if flags.scaling_filter:
            config["property"]["scaling-filter"] = flags.scaling_filter
        for c in range(len(names) if flags.threshold else 0):
            config[f"class-attrs-{c}"]["pre-cluster-threshold"] = flags.threshold
        detections.mkdir()
        write_detections(model, config, names, flags.images, detections)

        evaluate = [PROGRAM, "evaluate", "-e", flags.spec, *overrides(*flags.set)]
        evaluate += same_settings(config, names)
        print(f"evaluate: {run([*evaluate, '-m', flags.model]).mean_average_precision:.2f}")
        decoded = run([*evaluate, "--detections", str(detections)])
    print(f"DeepStream's rules: {decoded.mean_average_precision:.2f}")


if __name__ == "__main__":
    main()
