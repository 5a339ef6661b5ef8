"""Projects for the tests to run the executable in."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from init_project import InitProject
from project import BIN, BUILD, EPOCHS, HEIGHT, PYRAMID, ROOT, SLIM, WIDTH, Project


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template"))
    for spec in ("demo_convert.txt", "demo_train.txt"):
        shutil.copy(ROOT / "specs" / spec, project.folder)
    subprocess.run([BIN / "draw_demo_data", project.folder / "data", "20"], check=True)
    project.run("dataset_convert", "-d", "demo_convert.txt", "-o", "records/demo")
    return project


@pytest.fixture
def project(template, tmp_path):
    """A copy of the template project, in a folder whose name needs quoting in a shell."""
    folder = tmp_path / "my $run; {1}"
    shutil.copytree(template.folder, folder)
    yield Project(folder)
    shutil.rmtree(folder)


@pytest.fixture
def slim(project):
    """The `project` fixture with a pruned network, which keeps runs on several ranks quick."""
    project.settings.update(SLIM)
    return project


@pytest.fixture(scope="session")
def trained(template, tmp_path_factory):
    """A project with a finished run in run/, with the visualizer on. `log` has its output."""
    project = Project(tmp_path_factory.mktemp("trained"))
    shutil.copytree(template.folder, project.folder, dirs_exist_ok=True)
    project.log = project.train(
        *("-r", "run", "-n", "tiny", "-k", "my-secret-key"),
        settings={"training_config.visualizer.enabled": "true"},
    )
    project.model = project.folder / "run" / "weights" / "tiny.hdf5"
    return project


@pytest.fixture(scope="session")
def learnt(template, tmp_path_factory):
    """A project whose pyramid has overfitted its frames. Its 80 rows make the network crop."""
    project = Project(tmp_path_factory.mktemp("pyramid"))
    shutil.copytree(template.folder, project.folder, dirs_exist_ok=True)
    every_frame = '{tfrecords_path: "records/demo-*" image_directory_path: "data"}'
    project.settings |= {
        **PYRAMID,
        WIDTH: 96,
        HEIGHT: 80,
        EPOCHS: 30,
        "dataset_config.validation_data_source": every_frame,
        "evaluation_config.first_validation_epoch": 30,
        "training_config.checkpoint_interval": 30,
    }
    project.log = project.train("-r", "run", "--threads=1")
    return project


@pytest.fixture(scope="session")
def drawn_frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    subprocess.run([BIN / "draw_demo_data", folder, "80"], check=True)
    return folder


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    """A project of init's, whose `weights` find the drawn shapes. Write only to other folders."""
    project = Project(tmp_path_factory.mktemp("detector"))
    subprocess.run([BIN / "draw_demo_data", project.folder / "data", "60"], check=True)
    project.run("init", "--data", "data", "-o", "project", "--from_scratch")
    flags = ("--epochs=12", "--device=cpu", "--threads=1")
    project.run("train", "-e", "project/train.txt", "-r", "project/run", *flags)
    project.weights = project.model("project/run")
    project.images = project.folder / "data/images"
    return project


@pytest.fixture
def fresh(drawn_frames, tmp_path):
    """A project whose specs `init` has just written, with nothing trained yet."""
    project = InitProject(tmp_path, drawn_frames)
    project.init()
    yield project
    shutil.rmtree(tmp_path)


@pytest.fixture
def finished(fresh):
    """The `fresh` project after training, with a finished run in run/."""
    fresh.train("-r", "run")
    return fresh


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("DETECTNET_V2_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("no folder of third-party specs and datasets")
    return folder


@pytest.fixture(scope="session")
def stand_in_gpu():
    if not (BUILD / "tests/stand_ins/libstand_in_gpu.so").exists():
        pytest.skip("built without CUDA")
