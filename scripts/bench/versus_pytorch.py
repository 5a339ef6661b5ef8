"""Trains the same networks here and in PyTorch, in turn, and prints the ratios.

Run it on an idle machine, with a Python that has PyTorch, such as .env-tests/bin/python.
Our figure includes the loader; PyTorch's is its bare step.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workload import PROGRAM, PRUNED, SPEC, Run, enter_dataset, input_size, overrides, run

NETWORKS = {"resnet18": (18, 1248, 384), "resnet34": (34, 960, 544), "pruned": (18, 1248, 384)}
STEPS = {"cpu": 3, "cuda": 200}
FRAMES = 24


@dataclass
class Contest:
    network: str
    device: str
    steps: int
    amp: bool = False
    batch: int = 4
    compiled: bool = False

    def __str__(self) -> str:
        rival = "compiled" if self.compiled else "eager"
        return f"{self.network}, {'AMP' if self.amp else 'fp32'}, batch {self.batch}, {rival}"

    def ours(self, *more_flags: str) -> Run:
        depth, width, height = NETWORKS[self.network]
        flags = input_size(width, height) + overrides(
            f"model_config.num_layers={depth}", f"training_config.batch_size_per_gpu={self.batch}"
        )
        if self.network == "pruned":
            flags += overrides(
                f"model_config.pretrained_model_file={PRUNED}", "model_config.load_graph=true"
            )
        if self.amp:
            flags.append("--use_amp")
        return run([PROGRAM, "benchmark", "-e", SPEC, *self.common_flags(), *flags, *more_flags])

    def pytorch(self) -> Run:
        depth, width, height = NETWORKS[self.network]
        flags = [f"--depth={depth}", f"--width={width}", f"--height={height}"]
        if self.network == "pruned":
            flags.append(f"--widths={json.dumps(pruned_widths())}")
        if self.amp:
            flags.append("--amp")
        if self.compiled:
            flags.append("--compile")
        script = str(Path(__file__).with_name("torch_step.py"))
        return run([sys.executable, script, f"--batch={self.batch}", *self.common_flags(), *flags])

    def common_flags(self) -> list[str]:
        return [f"--device={self.device}", f"--steps={self.steps}"]


def pruned_widths() -> dict[str, int]:
    import h5py  # Imported here, since only the pruned network needs h5py.

    with h5py.File(PRUNED) as file:
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
    return {x["name"]: x["config"]["filters"] for x in layers if x["class_name"] == "Conv2D"}


def contests(network: str, device: str, steps: int) -> Iterator[Contest]:
    if device == "cuda":
        yield Contest(network, device, steps, amp=True)
        yield Contest(network, device, steps, amp=True, batch=32, compiled=True)
        return
    yield Contest(network, device, steps)
    if "computes in bf16" in run([PROGRAM, "--version"]).output:
        yield Contest(network, device, steps, amp=True)


def hold(contest: Contest, rounds: int) -> float:
    """Returns the median ratio of the speeds. Taking turns evens out a shared machine's drift."""
    ratios = []
    for _ in range(rounds):
        ours = contest.ours()
        if contest.device == "cuda":  # print now: PyTorch may compile past the time limit
            print(ours.output, flush=True)
        theirs = contest.pytorch()
        if ours.figure(r"(\d+) parameters") != theirs.figure(r"(\d+) parameters"):
            sys.exit(f"The networks differ:\n{ours.output}\n{theirs.output}")
        ratios.append(ours.speed / theirs.speed)
        print(
            f"{contest}: {ours.speed:.2f} against {theirs.speed:.2f} images/s (x{ratios[-1]:.2f});",
            f"host memory {ours.peak_mebibytes:.0f} against {theirs.peak_mebibytes:.0f} MiB",
            f"(x{ours.peak_mebibytes / theirs.peak_mebibytes:.2f})",
            flush=True,
        )
    return statistics.median(ratios)


def time_alone(network: str, device: str, steps: int) -> Iterator[str]:
    """Yields our own speeds without PyTorch, and prints the time of each operation."""
    for amp in (True, False):
        for batch in (4, 32):
            ours = Contest(network, device, steps, amp, batch).ours("--verbose")
            print(ours.output, flush=True)
            yield f"{'AMP' if amp else 'fp32'}, batch {batch}: {ours.speed:.1f} images/s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=STEPS, default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="to time; by default 3, and 200 on a GPU")
    parser.add_argument("--alone", action="store_true", help="profile only ours, at batch 4 and 32")
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    options = parser.parse_args()
    if not set(options.networks) <= set(NETWORKS):
        parser.error(f"the networks are {', '.join(NETWORKS)}")

    with tempfile.TemporaryDirectory() as work:
        enter_dataset(Path(work), FRAMES, files=FRAMES)
        steps = options.steps or STEPS[options.device]
        verdicts: list[str] = []
        for network in options.networks or NETWORKS:
            if options.alone:
                verdicts += time_alone(network, options.device, steps)
                continue
            for contest in contests(network, options.device, steps):
                verdicts.append(f"{contest}: x{hold(contest, options.rounds):.2f}")
    print("; ".join(verdicts))


if __name__ == "__main__":
    main()
