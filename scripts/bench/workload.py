"""The stock workload for the benchmarks: KITTI's spec, on any number of KITTI frames."""

import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
IS_ARCHIVE = (ROOT / "bin").is_dir()
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
BIN = (ROOT if IS_ARCHIVE else BUILD) / "bin"
PROGRAM = str(BIN / "detectnet_v2")
SPEC = str(ROOT / "specs/kitti_resnet18.txt")
PRUNED = ROOT / "tests/data/vectors/keras/resnet18_pruned.hdf5"
KITTI = Path(os.environ.get("DETECTNET_V2_SHARED", ROOT.parent / "shared"), "datasets/kitti_frames")


@dataclass
class Run:
    output: str
    seconds: float
    peak_mebibytes: float

    def figure(self, pattern: str) -> float:
        """Returns the last number in the output that the pattern's group matches."""
        return float(re.findall(pattern, self.output)[-1])

    @property
    def speed(self) -> float:
        return self.figure(r"Train Samples / sec: ([\d.]+)")

    @property
    def mean_average_precision(self) -> float:
        return self.figure(r"Mean average_precision \(in %\): ([\d.]+)")


def run(
    command: Sequence[str | Path],
    until: str | None = None,
    watch: Callable[[int, str], None] | None = None,
) -> Run:
    """Runs a command to its end, or kills it at the first line that contains `until`.

    `watch` is given the process's id and each line, as it comes.
    """
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert process.stdout
    output = ""
    for line in process.stdout:
        output += line
        if watch:
            watch(process.pid, line)
        if until and until in line:
            process.kill()
            break
    seconds = time.monotonic() - start
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0 and not (until and until in output):
        sys.exit(output)
    return Run(output, seconds, usage.ru_maxrss / 1024)


def result(*arguments: str | Path) -> Any:
    """Runs a subcommand, which must succeed, and returns the result of its --json."""
    command = [PROGRAM, *arguments, "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)["result"]


def chosen(usage: str | None, names: Sequence[str]) -> Sequence[str]:
    """Returns the names given on the command line, or all of them if none is."""
    if not set(sys.argv[1:]) <= set(names):
        sys.exit(usage)
    return sys.argv[1:] or names


def overrides(*settings: str) -> list[str]:
    return [f"--set={setting}" for setting in settings]


def input_size(width: int, height: int) -> list[str]:
    field = "augmentation_config.preprocessing.output_image"
    return overrides(f"{field}_width={width}", f"{field}_height={height}")


def noise_frame(width: int = 1242, height: int = 375) -> tuple[bytes, bytes]:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    noise = random.Random(0)
    rows = b"".join(b"\0" + noise.randbytes(3 * width) for _ in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks), b"car 0 0 0 500 150 700 300 0 0 0 0 0 0 0\n"


def sample_frames() -> list[tuple[bytes, bytes]]:
    """Returns the bytes of some images and of their label files."""
    if not KITTI.is_dir():
        print(f"{KITTI} is missing, so the frames are noise of KITTI's size")
        return [noise_frame()]
    return [
        (image.read_bytes(), (KITTI / "label_2" / f"{image.stem}.txt").read_bytes())
        for image in sorted((KITTI / "image_2").glob("*.png"))
    ]


def enter_dataset(work: Path, frames: int, files: int) -> Run:
    """Makes a dataset of `frames` links to `files` files, changes into it, and converts it."""
    os.environ.pop("DATA_BASE_PATH", None)
    os.chdir(tempfile.mkdtemp(dir=work))
    samples = sample_frames()
    for part, (folder, extension) in enumerate([("image_2", "png"), ("label_2", "txt")]):
        Path("data/training", folder).mkdir(parents=True)
        name = f"data/training/{folder}/{{:06}}.{extension}".format
        for index in range(frames):
            if index < files:
                Path(name(index)).write_bytes(samples[index % len(samples)][part])
            else:
                os.link(name(index % files), name(index))
    convert = ["-d", str(ROOT / "specs/kitti_convert.txt"), "-o", "data/tfrecords/kitti_trainval/k"]
    return run([PROGRAM, "dataset_convert", *convert])
