"""--json, --quiet, --help, and the log on a terminal."""

import contextlib
import os
import pty
import re

import pytest
from project import BIN, TINY

SPEC = (
    "-e",
    "demo_train.txt",
    "--device=cpu",
    *(f"--set={field}={value}" for field, value in TINY.items()),
)
# Each command's flags, the one of them that names an input, and a key of its result.
COMMANDS = {
    "init": (("--data", "data", "-o", "OUT", "--from_scratch"), "data", "classes"),
    "dataset_convert": (("-d", "demo_convert.txt", "-o", "OUT"), "demo_convert.txt", "objects"),
    "check": (SPEC, "demo_train.txt", "sets"),
    "train": ((*SPEC, "-r", "OUT", "--epochs=1"), "demo_train.txt", "epochs"),
    "evaluate": (("-m", "MODEL", "--device=cpu"), "MODEL", "confusion"),
    "compare": (("run", "-o", "OUT"), "run", "runs"),
    "prune": (("-m", "MODEL", "-o", "OUT"), "MODEL", "after"),
    "inference": (("-m", "MODEL", "-i", "data/images/000000.png", "-r", "OUT"), "MODEL", "images"),
    "calibration_tensorfile": ((*SPEC, "-o", "OUT"), "demo_train.txt", "batches"),
    "export": (("-m", "MODEL", "-o", "OUT"), "MODEL", "check"),
    "benchmark": (("-m", "MODEL", "--steps=2", "--device=cpu"), "MODEL", "batches"),
}


def on_a_terminal(project, *arguments):
    """Returns the lines that stay on the screen."""
    ours, theirs = pty.openpty()
    project.environment["TERM"] = "xterm"
    output = b""
    with project.spawn([BIN / "detectnet_v2", *arguments], stdout=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):
            while block := os.read(ours, 4096):
                output += block
    os.close(ours)
    assert process.returncode == 0, output
    return [line.rpartition("\r\x1b[K")[2] for line in output.decode().split("\r\n")]


def test_every_command_is_tried_and_has_examples(template):
    listed = template.run("--help").partition("SUBCOMMANDS:")[2]
    assert re.findall(r"^  (\w+)", listed, re.MULTILINE) == list(COMMANDS)
    for command in COMMANDS:
        assert f"Examples:\n    detectnet_v2 {command} " in template.run(command, "--help")


@pytest.mark.parametrize("command", COMMANDS)
def test_json_is_one_document_however_it_ends(trained, tmp_path, command):
    flags, source, key = COMMANDS[command]

    def run(changes, *more, status):
        words = {"MODEL": trained.model, "OUT": tmp_path / "out"} | changes
        return trained.result(command, *(words.get(it, it) for it in flags), *more, status=status)

    assert run({}, status=0)[key]
    assert "absent" in run({source: "absent", "OUT": tmp_path / "other"}, status=255)
    assert "--no_such_flag" in run({}, "--no_such_flag", status=2)


def test_json_has_the_error_of_another_process(project):
    error = project.result("train", "-e", "absent.txt", "-r", "run", "--max_restarts=1", status=255)
    assert "absent.txt" in error


def test_quiet_leaves_warnings_and_errors(slim):
    assert slim.run("check", "-e", "demo_train.txt", "--spec_only", "--quiet") == ""
    lines = slim.train("-r", "run", "-q").splitlines()
    # A message's later lines are indented.
    assert lines and all("[WARNING]" in line or line.startswith(" ") for line in lines)
    assert "absent.txt" in slim.run("check", "-e", "absent.txt", "-q", status=255)


def test_a_terminal_gets_a_line_for_each_epoch(slim):
    train = slim.command("train", "--epochs=3")[1:]
    lines = on_a_terminal(slim, *train, "-r", "run")
    assert not [it for it in lines if "[TAO Toolkit]" in it or "Param #" in it or "Epoch" in it]
    assert not [it for it in lines if "Saving" in it or "first_validation_epoch" in it]
    heading = next(line for line in lines if line.split()[:2] == ["epoch", "loss"])
    rows = [line for line in lines if re.match(r" +\d/3 ", line)]
    assert len(rows) == 3 and len(rows[-1]) == len(heading)
    assert re.search(r" \d+\.\d +\d+\.\d$", rows[-1])

    verbose = "\n".join(on_a_terminal(slim, *train, "-r", "other", "-v"))
    assert "[TAO Toolkit]" in verbose and "Param #" in verbose
