"""Gives every kind of export to TensorRT for RTX, which parses and builds without a GPU.

usage: .env-tests/bin/python scripts/check_tensorrt.py IMAGES MODEL...

IMAGES is a folder to calibrate on. No engine is run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# The bindings need this import first, which loads their libraries.
import tensorrt_rtx_libs  # noqa: F401

# isort: split
import tensorrt_rtx_bindings as trt

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("BUILD_DIR", ROOT / "build")) / "bin/detectnet_v2"
KINDS = {
    "fp32": [],
    "fp16": ["--data_type=fp16"],
    "qdq": ["--qdq"],
    "static, opset 23": ["--static_batch_size=2", "--target_opset=23"],
    "decode": ["--decode"],
}


def build_engine(onnx: Path, only_parse: bool = False) -> bytes:
    """Returns an engine for an Ampere GPU. Raises RuntimeError if TensorRT refuses the file."""
    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(onnx.read_bytes()):
        raise RuntimeError(f"not parsed: {parser.get_error(0)}")
    if only_parse:
        return b""

    config = builder.create_builder_config()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM86, 0)
    image = network.get_input(0)
    batch, *sides = image.shape
    if batch < 0:
        profile = builder.create_optimization_profile()
        profile.set_shape(image.name, (1, *sides), (1, *sides), (4, *sides))
        config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise RuntimeError("parsed, but not built")
    return bytes(engine)


def try_kind(model: Path, images: Path, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as work:
        onnx = Path(work, "model.onnx")
        few = [f"--cal_image_dir={images}", "--batches=1", "--batch_size=2", "--max_loss=100"]
        command = [str(PROGRAM), "export", f"--model={model}", f"--output_file={onnx}"]
        subprocess.run([*command, *few, *flags], check=True, capture_output=True)
        try:
            # This TensorRT, unlike the full one, has no NMS to build.
            return "built" if build_engine(onnx, only_parse="--decode" in flags) else "parsed"
        except RuntimeError as error:
            return f"FAILED: {error}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    failures = 0
    for model in arguments.models:
        for kind, flags in KINDS.items():
            outcome = try_kind(model, arguments.images, flags)
            print(f"{model}, {kind}: {outcome}", flush=True)
            failures += outcome.startswith("FAILED")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
