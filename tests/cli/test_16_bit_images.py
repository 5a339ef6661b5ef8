"""With pixel_range, 16-bit copies of 8-bit images give the same results in every command."""

import json
import re
import shutil

import cv2
import numpy as np
import onnx
from exports import export
from project import EPOCHS, read_weights

RANGE = {"extensions.pixel_range": "{min: 7400 max: 7910}"}


def widen_images(project):
    """Keeps the images in narrow/, and gives those in data/ 16 bits. Half of them become TIFFs."""
    shutil.copytree(project.folder / "data/images", project.folder / "narrow")
    for index, path in enumerate(sorted(project.folder.glob("data/images/*"))):
        wide = 7400 + 2 * cv2.imread(str(path)).astype(np.uint16)
        path.write_bytes(cv2.imencode(".tif" if index % 2 else ".png", wide)[1].tobytes())


def contents(folder):
    files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    assert files
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_range_is_used_from_training_to_deployment(slim):
    slim.settings[EPOCHS] = 1

    def pictures(folder, settings=None):
        flags = ("--pictures", folder, "--num_pictures", 2)
        slim.log = slim.finish(slim.command("check", *flags, settings=settings))
        return contents(slim.folder / folder)

    def scenes(run):
        return re.findall(r"data:image/jpeg[^\"]+", (slim.folder / run / "report.html").read_text())

    narrow_pictures = pictures("narrow-pictures")
    slim.train("-r", "plain")
    widen_images(slim)
    assert pictures("wide-pictures", RANGE) == narrow_pictures
    assert "levels" not in slim.log
    slim.train("-r", "wide", settings=RANGE)
    np.testing.assert_equal(read_weights(slim.model("wide")), read_weights(slim.model("plain")))
    assert scenes("wide") == scenes("plain") != []
    assert "pixel_range" in slim.train("-r", "wide", status=255)

    # The commands from here on take the range from the model.
    slim.evaluate("-m", slim.model("wide"), "-r", "scores")
    trained = [it["kpi"] for it in slim.status("plain") if "validation cost" in it.get("kpi", {})]
    assert slim.status("scores")[-1]["kpi"]["validation cost"] == trained[-1]["validation cost"]

    for name, images in (("wide", "data/images"), ("plain", "narrow")):
        calibration = ("--qdq", "--cal_image_dir", images, "--batches=1", "--batch_size=2")
        sample = ("--gen_ds_config", "--sample_image", f"{images}/000001.png")
        path = export(slim, slim.model(name), *calibration, *sample, name=name)
        slim.run("inference", "-m", path, "-i", images, "-r", f"found-{name}", "--device=cpu")
        assert ("round(255 * (v - 7400) / 510)" in slim.log) == (name == "wide")
    for part in ("labels", "images_annotated"):
        wide, plain = (slim.folder / f"found-{name}" / part for name in ("wide", "plain"))
        assert contents(wide) == contents(plain)
    out = slim.folder / "out"
    assert contents(out / "wide_sample") == contents(out / "plain_sample")
    assert "# Map each value v to round(255 * (v - 7400)" in (out / "wide_nvinfer.txt").read_text()
    metadata = {it.key: it.value for it in onnx.load(out / "wide.onnx").metadata_props}
    assert json.loads(metadata["dnv2_pixel_range"]) == {"min": 7400, "max": 7910}


def test_without_a_range_each_command_warns_of_few_levels(slim):
    widen_images(slim)
    advice = r"sees only [23] of 256 levels; add extensions { pixel_range { min: 7\d+ max: 7\d+ } }"
    assert re.search(advice, slim.finish(slim.command("check")))
    assert re.search(advice, slim.train("-r", "run", settings={EPOCHS: 1}))
    flags = ("-m", slim.model("run"), "-i", "data/images/000000.png", "-r", "found", "--device=cpu")
    assert "trained without a range" in slim.run("inference", *flags)
