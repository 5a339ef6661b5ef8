"""Measures the memory of `inference` on videos, and the share of its time that is not detection.

    video_costs.py IMAGES MODEL WIDTHxHEIGHT

The videos are H.264, and pan across the JPEG files in IMAGES, at the given size.
"""

import resource
import sys
import tempfile
from pathlib import Path

from workload import PROGRAM, run


def cpu_seconds(command: list[str | Path]) -> tuple[float, float]:
    """Returns the CPU time of a command with its children, and the largest one's peak MiB."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = run(command).peak_mebibytes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    images, model, size = sys.argv[1:]
    ffmpeg = ["ffmpeg", "-v", "error"]
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        short, long = work / "300.mp4", work / "3000.mp4"
        stills = ["-framerate", "1", "-pattern_type", "glob", "-i", f"{images}/*.jpg"]
        motion = ["-vf", f"scale=s={size},fps=30,scroll=h=0.004", "-pix_fmt", "yuv420p"]
        run([*ffmpeg, *stills, *motion, "-frames:v", "300", "-preset", "veryfast", short])
        run([*ffmpeg, "-stream_loop", "9", "-i", short, "-c", "copy", long])

        def infer(video: Path, *flags: str) -> tuple[float, float]:
            where = ["-i", str(video), "-r", str(work / "found")]
            return cpu_seconds(
                [PROGRAM, "inference", "-m", model, *where, "--device=cpu", "--threads=1", *flags]
            )

        (_, short_peak), (whole, long_peak) = infer(short), infer(long)
        undrawn, _ = infer(long, "--set=bbox_handler_config.disable_overlay=true")
        decoding, _ = cpu_seconds([*ffmpeg, "-i", long, "-pix_fmt", "rgb24", "-f", "null", "-"])
    print(f"Peak MiB: {short_peak:.0f} for 300 frames, and {long_peak:.0f} for 3,000")
    print(f"CPU ms a frame: {whole / 3:.1f}")
    print(f"Decoding: {decoding / whole:.1%}; drawing and encoding: {1 - undrawn / whole:.1%}")


if __name__ == "__main__":
    main()
