"""Fixtures for the tests that drive built programs."""

import json
import os
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
BACKBONES = sorted((ROOT / "tests/data/vectors/backbones").glob("*.tar.xz"))


@pytest.fixture(scope="session")
def data():
    return ROOT / "tests" / "data"


@pytest.fixture(scope="session", params=BACKBONES, ids=lambda path: path.name.split(".")[0])
def tao_backbone(request, tmp_path_factory):
    """A narrow model that TAO saved, and TAO's results for it, for each backbone but ResNet."""
    name = request.param.name.split(".")[0]
    folder = tmp_path_factory.mktemp(name)
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    return SimpleNamespace(name=name, model=folder / "model.hdf5", expected=expected)


@pytest.fixture(scope="session")
def run_tool():
    """Runs a program built from tests/oracles/*.cpp, which must succeed."""

    def run(name, *arguments):
        subprocess.run([BUILD / "tests" / name, *map(str, arguments)], check=True, timeout=300)

    return run
