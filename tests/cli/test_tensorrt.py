"""export --engine_file, with a stand-in for trtexec that builds with TensorRT for RTX."""

import re
import shlex
import sys

import pytest
from exports import TAO_MODEL, export, read_config, refusal
from project import ROOT

FLAGS = "--data_type fp16 --opt_batch_size 4 --batch_size 8 --max_workspace_size 1073741824 -s"
STAND_IN = """#!{python}
import sys
from pathlib import Path

if "--help" in sys.argv:
    sys.exit(print({help!r}))
Path("trtexec.txt").write_text("\\n".join(sys.argv[1:]))
flags = dict(word.partition("=")[::2] for word in sys.argv[1:])
onnx, engine = Path(flags["--onnx"]), Path(flags["--saveEngine"])
{body}
"""
REAL_BUILD = f"""sys.path.insert(0, {str(ROOT / "scripts")!r})
from check_tensorrt import build_engine
engine.write_bytes(build_engine(onnx))"""


def install_trtexec(project, version, body):
    program = project.folder / "bin/trtexec"
    program.parent.mkdir()
    help_text = "--calib=<file>" if version == 10 else "--onnx=<file>"
    program.write_text(STAND_IN.format(python=sys.executable, help=help_text, body=body))
    program.chmod(0o755)
    project.environment |= {"PATH": "bin", "PYTHONDONTWRITEBYTECODE": "1"}


def test_without_trtexec_the_message_has_both_commands(project):
    project.environment["PATH"] = ""
    output = refusal(project, TAO_MODEL, "--engine_file", "it's $mine.engine", *FLAGS.split())
    assert "libnvinfer-bin" in output
    older, newer = map(shlex.split, re.findall(r"TensorRT 1[01]: (.*)", output))
    assert newer == [
        "trtexec",
        "--onnx=out/no.onnx",
        "--saveEngine=it's $mine.engine",
        "--minShapes='input_1:0':1x3x96x160",
        "--optShapes='input_1:0':4x3x96x160",
        "--maxShapes='input_1:0':8x3x96x160",
        "--memPoolSize=workspace:1024",
    ]
    assert older == [*newer, "--fp16", "--precisionConstraints=obey"]


@pytest.mark.parametrize("kind", ["--data_type=fp16", "--qdq"])
def test_tensorrt_builds_the_engine_that_the_config_names(learnt, project, kind):
    install_trtexec(project, 11, REAL_BUILD)
    flags = (kind, "--gen_ds_config", "--engine_file", "out/my $x.engine")
    path = export(project, learnt.model("run"), *flags)
    assert read_config(path)["property"]["model-engine-file"] == "my $x.engine"
    assert path.with_name("my $x.engine").stat().st_size > 100_000
    assert not re.search("--fp16|--stronglyTyped", (project.folder / "trtexec.txt").read_text())


def test_only_tensorrt_10_gets_a_cache(project):
    flags = ("--data_type=int8", "-e", "demo_train.txt", "--engine_file", "a.engine")
    install_trtexec(project, 10, 'engine.write_bytes(Path(flags["--calib"]).read_bytes())')
    export(project, TAO_MODEL, *flags)
    assert (project.folder / "a.engine").read_text() == (project.folder / "cal.bin").read_text()

    program = project.folder / "bin/trtexec"
    program.write_text(program.read_text().replace("--calib=<file>", ""))
    assert "export with --qdq" in refusal(project, TAO_MODEL, *flags)


def test_a_failed_build_shows_trtexecs_reason_and_exports_nothing(project):
    install_trtexec(project, 11, 'sys.exit("no CUDA-capable device is detected")')
    (project.folder / "trtexec.txt").touch()
    assert "no CUDA-capable device" in refusal(project, TAO_MODEL, "--engine_file", "a.engine")
