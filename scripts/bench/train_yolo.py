"""Trains one of Ultralytics' networks from scratch, for yardstick.py.

    train_yolo.py NETWORK DATA_YAML FOLDER WIDTH HEIGHT EPOCHS BATCH THREADS [--amp]

Leaves model.onnx, predictions.json (on the validation images) and seconds.json in FOLDER. A run
that was stopped continues.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any

# Ultralytics reads these when it is imported. Offline, it sends no analytics.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")

import torch
from torch.utils._pytree import tree_map_only
from ultralytics import YOLO


def train_as_on_a_gpu(trainer: Any) -> None:
    """Turns on mixed precision and channels-last, which Ultralytics uses only with CUDA."""
    predict = trainer.model.to(memory_format=torch.channels_last).predict

    def predict_in_bfloat16(images: torch.Tensor) -> Any:
        with torch.autocast("cpu", torch.bfloat16):
            outputs = predict(images.contiguous(memory_format=torch.channels_last))
        return tree_map_only(torch.Tensor, lambda tensor: tensor.float().contiguous(), outputs)

    trainer.model.predict = predict_in_bfloat16
    for group in trainer.optimizer.param_groups:
        group["fused"] = True


def main() -> None:
    network, data, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3]).resolve()
    width, height, epochs, batch, threads = map(int, sys.argv[4:9])
    seconds_file, last = folder / "seconds.json", folder / "weights/last.pt"
    seconds = json.loads(seconds_file.read_text()) if seconds_file.exists() else []
    started = {"cpu": 0.0, "wall": 0.0}

    def start_epoch(_: Any) -> None:
        torch.set_num_threads(threads)  # Ultralytics itself leaves one core idle
        started.update(cpu=time.process_time(), wall=time.monotonic())

    def end_epoch(_: Any) -> None:
        cpu, wall = time.process_time() - started["cpu"], time.monotonic() - started["wall"]
        seconds.append({"cpu": cpu, "wall": wall})
        seconds_file.write_text(json.dumps(seconds))

    common = {"data": data, "device": "cpu", "plots": False, "exist_ok": True}
    common |= {"project": folder.parent, "name": folder.name, "imgsz": max(width, height)}
    if len(seconds) < epochs:
        model = YOLO(last if last.exists() else f"{network}.yaml")
        model.add_callback("on_train_epoch_start", start_epoch)
        model.add_callback("on_train_epoch_end", end_epoch)
        if "--amp" in sys.argv:
            model.add_callback("on_train_start", train_as_on_a_gpu)
        # By default it steps once in 64 images (nbs), which is too seldom for a small dataset.
        schedule = {"epochs": epochs, "batch": batch, "nbs": batch, "resume": last.exists()}
        model.train(pretrained=False, cache="ram", val=False, **schedule, **common)

    YOLO(last).val(save_json=True, **common)
    # Its input must be whole cells of stride 32.
    size = [-(-side // 32) * 32 for side in (height, width)]
    shutil.move(YOLO(last).export(format="onnx", imgsz=size), folder / "model.onnx")


if __name__ == "__main__":
    main()
