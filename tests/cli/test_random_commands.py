"""Seeded sequences of commands and edits over one project.

No file that the user wrote or changed is ever lost, and no command passes on stale input.
"""

import random
import shutil
from collections import Counter

import pytest
from init_project import CLASSES, LINE, InitProject, labels_scored
from project import BIN, read_weights

STEPS = 45


class User:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.own_files = {}
        self.trained_frames = set()
        self.inputs_of_run = {}
        self.passes = Counter()

    def pick(self, *choices):
        return self.random.choice(choices)

    def passes_with(self, task, *arguments):
        """Runs a command. Returns its output, or None after a failure, which must log an error."""
        with self.project.spawn(
            [BIN / "detectnet_v2", task, "--device=cpu", *arguments]
        ) as process:
            output = process.communicate()[0]
        assert process.returncode == 0 or (process.returncode == 255 and "[ERROR]" in output), (
            output
        )
        self.passes[task] += process.returncode == 0
        return output if process.returncode == 0 else None

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self.own_files[path] = content

    def labels(self, images):
        return {image: self.project.label_of(image).read_text() for image in sorted(images)}

    def model(self):
        return self.project.model(self.pick(*self.inputs_of_run))

    def assert_records_are_current(self):
        training, validation = self.project.fold(1), self.project.fold(0)
        images = [path.name for path in (self.project / "data/images").iterdir()]
        assert {
            image: [
                (words[0], *map(float, words[4:8])) for words in map(str.split, text.splitlines())
            ]
            for image, text in self.labels(images).items()
        } == training | validation
        assert not self.trained_frames & set(validation)

    # The actions that the test draws at random.

    def edit_label(self):
        path = self.pick(*sorted((self.project / "data/labels").iterdir()))
        line = LINE.format(self.pick(*CLASSES), self.random.randrange(40), 10, 80, 60)
        self.write(path, self.pick(b"", path.read_bytes()) + line.encode())

    def add_frames(self):
        self.project.add_frames(3, prefix=self.pick("", "a", "0"))

    def edit_spec(self):
        self.project.edit("train", r"random_seed: \d+", f"random_seed: {self.pick(1, 2)}")
        self.write(
            self.project / "project/train.txt", (self.project / "project/train.txt").read_bytes()
        )

    def edit_output(self):
        patterns = (
            "*/report.html",
            "*/experiment_spec.txt",
            "*/found/labels/*",
            "out/*.txt",
            "*.hdf5",
        )
        paths = sorted(self.project.folder.glob(self.pick(*patterns)))
        if paths:
            self.write(self.pick(*paths), self.random.randbytes(8).hex().encode())

    def plant_file(self):
        names = ("run1/experiment_spec.txt", "run2/weights/model.hdf5", "out/labels.txt", "b.hdf5")
        path = self.project / self.pick(*names, "out/a.onnx_b1_gpu0_fp32.engine")
        if not path.exists():
            self.write(path, b"the user's")

    def convert(self):
        flags = ("-d", "project/convert.txt", "-o", "project/records/data")
        seed = f"--set=folder_config.random_seed={self.pick(42, 1)}"
        if self.passes_with("dataset_convert", *flags, seed):
            self.assert_records_are_current()

    def train(self):
        run = f"run{self.random.randrange(6)}"
        if not self.passes_with("train", "-e", "project/train.txt", "-r", run):
            return
        self.trained_frames |= set(self.project.fold(1))
        self.assert_records_are_current()
        spec = (self.project / "project/train.txt").read_text()
        inputs = (spec, self.project.fold(0), self.project.fold(1))
        assert self.inputs_of_run.setdefault(run, inputs) == inputs
        assert read_weights(self.project.model(run))

    def evaluate(self):
        flags = ("-e", "project/train.txt", "-m", self.model(), "-r", self.pick("run0", "out"))
        output = self.passes_with("evaluate", *flags)
        self.assert_records_are_current()
        counts = Counter(box[0] for boxes in self.project.fold(0).values() for box in boxes)
        assert +Counter(labels_scored(output)) == counts

    def infer(self):
        folder, model = self.project / self.pick("run0/found", "out/found", "data"), self.model()
        flags = ("-e", "project/inference.txt", "-m", model, "-i", "data/images")
        if not self.passes_with("inference", *flags, "-r", folder):
            return
        self.passes_with("inference", *flags, "-r", "afresh")
        for want in (self.project / "afresh/labels").iterdir():
            got = folder / "labels" / want.name
            assert got in self.own_files or got.read_bytes() == want.read_bytes()
        shutil.rmtree(self.project / "afresh")

    def prune(self):
        self.passes_with("prune", "-m", self.model(), "-o", self.pick("a.hdf5", "b.hdf5"))

    def export(self):
        onnx = self.project / f"out/{self.pick('a', 'b')}.onnx"
        onnx.unlink(missing_ok=True)
        if not self.passes_with("export", "-m", self.model(), "-o", onnx, "--gen_ds_config"):
            return
        lines = onnx.with_name(f"{onnx.stem}_nvinfer.txt").read_text().splitlines()
        config = dict(line.split("=") for line in lines if "=" in line)
        assert onnx.with_name(config["labelfile-path"]).read_text().split() == CLASSES
        assert onnx.with_name(config["onnx-file"]).read_bytes() == onnx.read_bytes()
        assert not onnx.with_name(config["model-engine-file"]).exists()


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_lost_and_nothing_stale_passes(drawn_frames, tmp_path, seed):
    user = User(InitProject(tmp_path, drawn_frames, count=12), seed)
    user.project.init()
    user.train()
    edits = [user.edit_label, user.add_frames, user.edit_spec, user.edit_output, user.plant_file]
    commands = [user.convert, user.train, user.evaluate, user.infer, user.prune, user.export]
    actions = [*edits, user.edit_output, *commands, user.train]
    for action in user.random.sample(actions, STEPS, counts=[4] * len(actions)):
        action()
        for path, content in user.own_files.items():
            assert path.read_bytes() == content, f"{action.__name__} changed {path}"
    assert all(user.passes[task] for task in ("train", "evaluate", "inference", "export"))
