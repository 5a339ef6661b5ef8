"""Trains this program, YOLO11n and YOLO26n on one folder, and prints one table of them.

    yardstick.py DATA WORK --size 320x256 [--epochs 30] [--threads 1] [--only NAME...]

DATA is in YOLO's layout, with data.yaml, images/train and images/val. WORK keeps the runs: one that
has finished is only scored. It needs the packages in
yardstick_requirements.txt, which the product and its tests do not.
"""

import argparse
import json
import resource
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import onnx_costs
from coco_scores import ValidationSet
from workload import PROGRAM, input_size, overrides, run

# The fields that each of our runs sets in the spec of init. "resnet" runs only if --only names it.
OURS: dict[str, list[str]] = {
    "ours": [],
    "ours-pretrained": [],
    "resnet": [
        "model_config.arch=resnet",
        "model_config.num_layers=10",
        "model_config.use_batch_norm=true",
        "extensions.recipe_version=1",
    ],
}
YOLOS = ("yolo11n", "yolo26n")
YOLO_BATCHES = (4, 16)
HANDLER = "bbox_handler_config.classwise_bbox_handler_config[default].clustering_config"


@dataclass
class Result:
    name: str
    ap50: float
    ap: float
    cpu_seconds: float
    wall_seconds: float
    model: Path  # the ONNX file


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Yardstick:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.data: Path = flags.data.resolve()
        self.width, self.height = map(int, flags.size.split("x"))
        self.epochs: int = flags.epochs
        self.threads: int = flags.threads
        self.yolo_flags = ["--amp"] if flags.yolo_amp else []
        self.work: Path = flags.work.resolve() / f"{self.data.name}-{flags.size}-{self.epochs}"
        self.validation = ValidationSet(self.data)

    def result(self, name: str, folder: Path, scores: tuple[float, float]) -> Result:
        parts = json.loads((folder / "seconds.json").read_text())
        cpu, wall = (sum(part[clock] for part in parts) for clock in ("cpu", "wall"))
        print(f"{folder.name}: AP50 {scores[0]:.1f}, AP50:95 {scores[1]:.1f}", file=sys.stderr)
        return Result(name, *scores, cpu, wall, folder / "model.onnx")

    def train_ours(self, name: str, seed: int, folder: Path) -> None:
        # A run starts afresh, unlike YOLO's, since the time of a stopped one is not known.
        shutil.rmtree(folder, ignore_errors=True)
        start = [] if name == "ours-pretrained" else ["--from_scratch"]
        run([PROGRAM, "init", "--data", self.data, "-o", folder, *start])
        # Like the YOLOs, it validates only at the end.
        settings = input_size(self.width, self.height) + overrides(
            *OURS[name],
            f"random_seed={seed}",
            f"training_config.num_epochs={self.epochs}",
            f"training_config.checkpoint_interval={self.epochs}",
            f"evaluation_config.first_validation_epoch={self.epochs}",
        )
        on_cpu = ["--device=cpu", f"--threads={self.threads}"]
        before = cpu_seconds_of_children()
        train = [PROGRAM, "train", "-e", str(folder / "train.txt"), "-r", str(folder / "run")]
        wall = run([*train, *on_cpu, *settings]).seconds
        seconds = [{"cpu": cpu_seconds_of_children() - before, "wall": wall}]
        (folder / "seconds.json").write_text(json.dumps(seconds))

        # AP needs the whole curve, so the thresholds are those of `evaluate`.
        low = overrides(
            f"{HANDLER}.coverage_threshold=0.01",
            f"{HANDLER}.nms_confidence_threshold=0.01",
            "bbox_handler_config.disable_overlay=true",
        )
        found = ["-i", str(self.validation.folder), "-r", str(folder / "found")]
        run([PROGRAM, "inference", "-e", folder / "inference.txt", *found, *low, *on_cpu])
        model = folder / "run/weights/model.hdf5"
        run([PROGRAM, "export", "-m", model, "-o", folder / "model.onnx"])

    def ours(self, name: str, seeds: list[int]) -> Result:
        """Returns the mean over the seeds."""
        results = []
        for seed in seeds:
            folder = self.work / f"{name}-{seed}"
            if not (folder / "model.onnx").exists():
                self.train_ours(name, seed, folder)
            found = self.validation.read_kitti(folder / "found/labels")
            results.append(self.result(name, folder, self.validation.score(found)))
        figures = ((it.ap50, it.ap, it.cpu_seconds, it.wall_seconds) for it in results)
        ap50, ap, cpu, wall = map(statistics.mean, zip(*figures, strict=True))
        return Result(name, ap50, ap, cpu, wall, results[0].model)

    def yolo(self, network: str, batches: list[int]) -> Result:
        """Returns the result of the better batch size."""
        results = []
        for batch in batches:
            folder = self.work / f"{network}-b{batch}"
            if not (folder / "model.onnx").exists():
                script = Path(__file__).with_name("train_yolo.py")
                numbers = map(str, (self.width, self.height, self.epochs, batch, self.threads))
                job = [network, str(self.data / "data.yaml"), str(folder), *numbers]
                run([sys.executable, script, *job, *self.yolo_flags])
            scores = self.validation.score(
                self.validation.read_ultralytics(folder / "predictions.json")
            )
            results.append(self.result(f"{network}, batch {batch}", folder, scores))
        return max(results, key=lambda result: result.ap)

    def print_table(self, results: list[Result]) -> None:
        images = self.epochs * len(list((self.data / "images/train").iterdir()))
        latencies = onnx_costs.milliseconds([result.model for result in results], self.threads)
        print("| Network | AP50 | AP50:95 | CPU s | Images/s | GFLOP | ms in ONNX Runtime |")
        print("|---|---|---|---|---|---|---|")
        for it, latency in zip(results, latencies, strict=True):
            print(
                f"| {it.name} | {it.ap50:.1f} | {it.ap:.1f} | {it.cpu_seconds:,.0f} | "
                f"{images / it.wall_seconds:.1f} | {onnx_costs.gigaflops(it.model):.2f} | "
                f"{latency:.1f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--size", required=True, help="the input's WIDTHxHEIGHT")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--only", nargs="+", choices=[*OURS, *YOLOS], default=["ours", "ours-pretrained", *YOLOS]
    )
    parser.add_argument("--seeds", nargs="+", type=int, default=(1, 2))
    parser.add_argument("--yolo_batches", nargs="+", type=int, default=YOLO_BATCHES)
    parser.add_argument(
        "--yolo_amp",
        action="store_true",
        help="train the YOLOs in bf16: twice as fast on some CPUs",
    )
    flags = parser.parse_args()

    yardstick = Yardstick(flags)
    yardstick.print_table(
        [
            yardstick.yolo(name, flags.yolo_batches)
            if name in YOLOS
            else yardstick.ours(name, flags.seeds)
            for name in flags.only
        ]
    )


if __name__ == "__main__":
    main()
