"""Measures what ranks and checkpoints cost, on drawn frames. Run it on an idle machine.

usage: python3 scripts/bench/run_costs.py [scaling] [save] [memory]
"""

import os
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workload import BIN, PROGRAM, PRUNED, ROOT, chosen, input_size, overrides, run

TRAINING_FRAMES = 16
STEPS_PER_EPOCH = 4


def spec_flags(width: int, height: int, epochs: int, *others: str) -> list[str]:
    return input_size(width, height) + overrides(
        "augmentation_config.preprocessing.enable_auto_resize=true",
        "model_config.num_layers=18",
        f"training_config.num_epochs={epochs}",
        "training_config.visualizer.enabled=false",
        *others,
    )


def train(flags: list[str], watch: Callable[[int, str], None] | None = None) -> str:
    command = [PROGRAM, "train", "-e", str(ROOT / "specs/demo_train.txt"), "--device=cpu"]
    return run([*command, "-r", tempfile.mkdtemp(dir="."), *flags], watch=watch).output


def images_per_second(flags: list[str]) -> float:
    """Trains, and returns the speed of the last epoch, when all caches are warm."""
    minutes, seconds = re.findall(r"Time taken: 0:(\d+):([\d.]+)", train(flags))[-1]
    return TRAINING_FRAMES / (60 * int(minutes) + float(seconds))


def scaling() -> None:
    flags = ["--threads=1", *spec_flags(640, 384, 2)]
    print("ResNet-18 at 640x384, one thread a rank, in images/s")
    # The cases alternate, since a shared machine's speed drifts. Two separate runs show the most
    # that the hardware allows.
    for _ in range(3):
        one = images_per_second(flags)
        two = images_per_second([*flags, "-np", "2"])
        with ThreadPoolExecutor() as side_by_side:
            apart = sum(side_by_side.map(images_per_second, [flags, flags]))
        print(f"1 rank {one:.2f}, 2 ranks {two:.2f} (x{two / one:.2f}),", end=" ")
        print(f"2 separate runs {apart:.2f} (x{apart / one:.2f})")


def save() -> None:
    output = train(["-v", "--checkpoint_every=4", *spec_flags(128, 96, 14)])
    # The last save may come while another is being written, and wait for it.
    held = [float(time) for time in re.findall(r"held training for ([\d.]+) s", output)][:-1]
    print(f"ResNet-18 saves held training for {held} s")


def resident_mebibytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def memory() -> None:
    network = [f"model_config.pretrained_model_file={PRUNED}", "model_config.load_graph=true"]
    sizes: list[float] = []

    def measure_each_epoch(pid: int, line: str) -> None:
        if re.search(r"Epoch.*loss", line):
            sizes.append(resident_mebibytes(pid))

    train(spec_flags(48, 32, 1260, *network), watch=measure_each_epoch)
    # Saves and validations use memory briefly, so each figure is a median over ten epochs.
    early, late = (
        statistics.median(sizes[step // STEPS_PER_EPOCH - 5 :][:10]) for step in (200, 5000)
    )
    print(f"Resident at step 200: {early:.1f} MiB; at 5,000: {late:.1f} ({late / early - 1:+.1%})")


def main() -> None:
    benchmarks = {"scaling": scaling, "save": save, "memory": memory}
    names = chosen(__doc__, list(benchmarks))
    os.environ.pop("DATA_BASE_PATH", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(ROOT / "specs/demo_convert.txt", ".")
        run([BIN / "draw_demo_data", "data", "20"])
        run([PROGRAM, "dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo"])
        for name in names:
            benchmarks[name]()


if __name__ == "__main__":
    main()
