"""A project whose specs have paths_relative_to_spec works wherever it is moved or copied."""

import re
import shutil

from init_project import LINE, files_under
from project import EPOCHS, ROOT, SLIM, TINY, Project

RELATIVE = "extensions { paths_relative_to_spec: true }\n"


def write_project(top, data):
    shutil.copytree(data, top / "photos")
    (top / "project").mkdir()
    shutil.copy(SLIM["model_config.pretrained_model_file"], top / "project/start.hdf5")
    for name in ("convert", "train"):
        text = (ROOT / f"specs/demo_{name}.txt").read_text().replace('"data"', '"../photos"')
        text = text.replace("arch:", 'pretrained_model_file: "start.hdf5" load_graph: true arch:')
        (top / f"project/{name}.txt").write_text(text + RELATIVE)
    (top / "project/inference.txt").write_text(
        RELATIVE
        + """
        inferencer_config {
          target_classes: ["disc", "crate", "cone"]
          image_width: 48 image_height: 32 image_channels: 3 batch_size: 4
          tlt_config { model: "../runs/first/weights/model.hdf5" }
        }
        bbox_handler_config { kitti_dump: true classwise_bbox_handler_config { key: "default" } }
        """
    )


def test_a_copy_resumes_and_reads_only_its_own_files(template, tmp_path):
    old, new = tmp_path / "old", tmp_path / "deeper/new [1]*"
    write_project(old, template.folder / "data")
    user = Project(tmp_path)
    user.environment["DATA_BASE_PATH"] = "/absent"

    def train(spec, top, epochs):
        settings = [f"--set={name}={value}" for name, value in (TINY | {EPOCHS: epochs}).items()]
        return user.run(
            "train", "-e", top / spec, "-r", top / "runs/first", "--device=cpu", *settings
        )

    user.run("dataset_convert", "-d", "old/project/convert.txt", "-o", "old/project/records/demo")
    train("project/train.txt", old.relative_to(tmp_path), 1)
    shutil.copytree(old, new)
    before = files_under(old)

    output = train("project/train.txt", new, 2)
    assert "Resuming from" in output
    assert re.findall(r"modified: (\S+):", output) == [EPOCHS]
    output = train("runs/first/experiment_spec.txt", new, 2)
    assert "This run is finished" in output
    assert "modified" not in output

    user.run(
        "inference",
        "-e",
        new / "project/inference.txt",
        "-i",
        new / "photos/images/000000.png",
        "-r",
        "found",
        "--device=cpu",
    )
    (new / "photos/labels/000000.txt").write_text(LINE.format("disc", 9, 9, 50, 50))
    model = new / "runs/first/weights/model.hdf5"
    output = user.run(
        "evaluate", "-e", new / "runs/first/experiment_spec.txt", "-m", model, "--device=cpu"
    )
    assert f"The labels under {new / 'photos'} have changed" in output
    assert files_under(old) == before

    # A model finds its calibration images too, and so does a pruned copy of it in another folder.
    shutil.rmtree(old)
    user.run("prune", "-m", model, "-o", "pruned.hdf5", "-pth", 0.01)
    user.run("export", "-m", "pruned.hdf5", "--qdq", "--batches=1", "--batch_size=2")
