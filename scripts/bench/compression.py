"""Measures what pruning and INT8 cost a BCCD model in accuracy, and what pruning gains in speed.

usage: .env-tests/bin/python scripts/bench/compression.py BCCD MODEL [STAGE...]

BCCD has specs/train.txt, the records that it names, and test/images. The stages are prune, float,
calibrate and qat; by default, all. The last three take the pruned model if the first has left one.
A stage keeps the training that it has done, and times need an idle machine.
"""

import argparse
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from workload import PROGRAM, Run, overrides, run

CLASSES = ("rbc", "wbc", "platelets")
SCHEDULE = "training_config.learning_rate.soft_start_annealing_schedule"


@dataclass
class Bench:
    data: Path
    model: Path
    work: Path
    retrain_epochs: int
    qat_epochs: int

    def run(self, task: str, *arguments: str | Path) -> Run:
        return run([PROGRAM, task, "-e", self.data / "specs/train.txt", *arguments])

    def retrain(self, model: Path, name: str, epochs: int, *others: str) -> Path:
        settings = [
            f"model_config.pretrained_model_file={model}",
            "model_config.load_graph=true",
            "training_config.regularizer.type=NO_REG",
            "training_config.visualizer.enabled=false",
            f"training_config.num_epochs={epochs}",
            f"evaluation_config.first_validation_epoch={epochs}",
            *others,
        ]
        self.run("train", "-r", self.work / name, *overrides(*settings))
        return self.work / name / "weights/model.hdf5"

    def deployed_model(self) -> tuple[str, Path]:
        retrained = self.work / "retrain/weights/model.hdf5"
        return ("pruned", retrained) if retrained.exists() else ("unpruned", self.model)


def write_detections(model: Path, images: Path, folder: Path) -> None:
    """Writes KITTI detection files from the model's own decoding nodes, run in ONNX Runtime."""
    options = onnxruntime.SessionOptions()
    # Without VNNI, the default x86 kernels saturate at 16 bits, which INT8 hardware does not.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model, options)
    (port,) = session.get_inputs()
    size = (port.shape[3], port.shape[2])
    for path in sorted(images.iterdir()):
        image = Image.open(path).convert("RGB")
        pixels = np.asarray(image.resize(size, Image.Resampling.LANCZOS), np.float32)
        planes = pixels.transpose(2, 0, 1)[None] / 255
        boxes, scores, classes = session.run(["boxes", "scores", "classes"], {port.name: planes})
        boxes *= np.tile(np.divide(image.size, size), 2)
        lines = (
            f"{CLASSES[c]} 0 0 0 {' '.join(map(str, box))} 0 0 0 0 0 0 0 {score}\n"
            for box, score, c in zip(boxes[0], scores[0], classes[0], strict=True)
            if c >= 0
        )
        (folder / f"{path.stem}.txt").write_text("".join(lines))


def score_export(bench: Bench, name: str, model: Path, *flags: str) -> None:
    folder = bench.work / f"onnx_{name}"
    shutil.rmtree(folder, ignore_errors=True)
    exported = folder / "model.onnx"
    # By default the graph would keep only the boxes above the best-F1 thresholds, which lowers AP.
    field = "postprocessing_config.target_class_config[{}].clustering_config"
    low = overrides(*(f"{field.format(name)}.nms_confidence_threshold=0.1" for name in CLASSES))
    bench.run("export", "-m", model, "-o", exported, "--decode", *low, *flags)
    write_detections(exported, bench.data / "test/images", folder)
    theirs = bench.run("evaluate", "--detections", folder).mean_average_precision
    ours = bench.run("evaluate", "-m", exported).mean_average_precision
    print(f"{name}: mAP {theirs:.2f} in ONNX Runtime with NMS, {ours:.2f} in evaluate")


def prune_stage(bench: Bench) -> None:
    pruned = bench.work / "pruned.hdf5"
    if not pruned.exists():
        print(run([PROGRAM, "prune", "-m", bench.model, "-o", pruned, "--target_flops=0.3"]).output)
    retrained = bench.retrain(pruned, "retrain", bench.retrain_epochs)
    for name, model in (("unpruned", bench.model), ("pruned", retrained)):
        runs = [bench.run("evaluate", "-m", model) for _ in range(3)]
        seconds = min(each.figure(r"Median Inference Time[^:]*: ([\d.]+)") for each in runs)
        print(f"{name}: mAP {runs[0].mean_average_precision:.2f}, {1000 * seconds:.2f} ms an image")


def float_stage(bench: Bench) -> None:
    name, model = bench.deployed_model()
    score_export(bench, f"{name}_fp32", model)


def calibrate_stage(bench: Bench) -> None:
    name, model = bench.deployed_model()
    score_export(bench, f"{name}_calibrated", model, "--qdq")


def qat_stage(bench: Bench) -> None:
    name, model = bench.deployed_model()
    settings = (
        "training_config.enable_qat=true",
        f"{SCHEDULE}.max_learning_rate=2e-4",
        f"{SCHEDULE}.annealing=0.5",
    )
    trained = bench.retrain(model, f"{name}_qat", bench.qat_epochs, *settings)
    score_export(bench, f"{name}_qat", trained, "--qdq")


STAGES = {
    "prune": prune_stage,
    "float": float_stage,
    "calibrate": calibrate_stage,
    "qat": qat_stage,
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("stages", nargs="*")
    parser.add_argument("--work", type=Path, help="for the results (default: BCCD/compression)")
    parser.add_argument("--retrain_epochs", type=int, default=30)
    parser.add_argument("--qat_epochs", type=int, default=8)
    flags = parser.parse_args()
    if unknown := set(flags.stages) - set(STAGES):
        parser.error(f"no such stage: {', '.join(unknown)}")
    work = flags.work or flags.data / "compression"
    data, model, work = (path.resolve() for path in (flags.data, flags.model, work))
    os.environ["DATA_BASE_PATH"] = str(data)
    bench = Bench(data, model, work, flags.retrain_epochs, flags.qat_epochs)
    for stage in flags.stages or STAGES:
        STAGES[stage](bench)


if __name__ == "__main__":
    main()
