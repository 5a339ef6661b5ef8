"""First steps on a new machine: installing, querying the hardware, and shell completion."""

import re
import subprocess

import pytest
from project import BIN, BUILD, ROOT


def test_an_installed_prefix_works_without_an_environment(slim, tmp_path):
    prefix = tmp_path / "my prefix"
    cache = (BUILD / "CMakeCache.txt").read_text()
    cmake = re.search(r"^CMAKE_COMMAND:INTERNAL=(.*)", cache, re.MULTILINE)[1]
    slim.finish([cmake, "--install", BUILD, "--prefix", prefix])
    assert (prefix / "share/detectnet_v2/specs/kitti_resnet18.txt").exists()

    slim.environment = {}
    program = prefix / "bin" / "detectnet_v2"
    slim.finish([program, "dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo"])
    output = slim.finish([program, *slim.command("train", "-r", "run", "--gpus", "2")[1:]])
    assert "one of 2 ranks" in output
    output = slim.finish([program, *slim.command("evaluate", "-m", slim.model("run"))[1:]])
    assert "Mean average_precision" in output


def test_version_lists_backends_libraries_and_gpus(template):
    output = template.run("--version")
    assert re.match(r"detectnet_v2 \d+\.\d+\.\d+\n", output)
    for library in ("oneDNN", "OpenCV", "HDF5", "protobuf", "Open MPI"):
        assert re.search(rf"{library} v?\d+\.\d+", output), library
    assert re.search(r"^GPU 0: |^GPUs: none, because |not available, because ", output, re.M)


def test_a_batch_that_cannot_fit_is_refused_with_one_that_does(project):
    huge = {
        "training_config.batch_size_per_gpu": 1000,
        "model_config.num_layers": 101,
        "augmentation_config.preprocessing.output_image_width": 1920,
        "augmentation_config.preprocessing.output_image_height": 1088,
    }
    output = project.train("-r", "run", settings=huge, status=255)
    assert re.search(r"a batch of 1000 at 1920x1088 needs [\d.]+ GiB of host memory", output)
    assert re.search(r"batch_size_per_gpu: \d+ would fit|Not even a batch of 1", output)
    assert not list((project.folder / "run").glob("*.hdf5"))


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["data"], ["dataset_convert"]),
        (["--v"], ["--version"]),
        (["train", "--gpu"], ["--gpus", "--gpu_index"]),
        (["train", "--res"], ["--results_dir"]),
        (["evaluate", "--device", "c"], ["cuda", "cpu"]),
        (["train", "-e", "de"], []),
    ],
)
def test_bash_completes(words, offered):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _detectnet_v2; echo "${COMPREPLY[@]}" """
    command = ["bash", "-c", script, ROOT / "apps/completion.bash", BIN / "detectnet_v2", *words]
    assert subprocess.check_output(command, text=True).split() == offered
