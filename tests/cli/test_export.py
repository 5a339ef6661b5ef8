import re
import shutil

import cv2
import numpy as np
import onnx
import pytest
from exports import (
    BOXES,
    COVERAGE,
    IMAGE,
    INPUT,
    TAO_MODEL,
    VECTORS,
    assert_close,
    documented_code,
    export,
    planes_of,
    read_config,
    read_expected,
    read_sample,
    refusal,
    run_onnx,
)

SPEC = ("-e", "demo_train.txt")
DEEPSTREAM = ("--gen_ds_config", "--sample_image", IMAGE)
CODING = {
    "model_config.objective_set.bbox.scale": 20,
    "model_config.objective_set.bbox.offset": 8,
}
# Each class's NMS thresholds for coverage and IoU. The last class has inference's IoU.
THRESHOLDS = {"disc": (0.4, 0.2), "crate": (0.15, 0.05), "cone": (0.1, 0.3)}


def clustering(name, **fields):
    block = f"postprocessing_config.target_class_config[{name}].clustering_config"
    return {f"{block}.{field}": value for field, value in fields.items()}


NMS = {
    **clustering("disc", clustering_algorithm="NMS", coverage_threshold=0.4, nms_iou_threshold=0.2),
    **clustering("crate", clustering_algorithm="NMS", nms_confidence_threshold=0.15),
    **clustering("crate", nms_iou_threshold=0.05),
    **clustering("cone", clustering_algorithm="NMS", nms_confidence_threshold=0.1),
}


def run_opencv(path, images):
    net = cv2.dnn.readNetFromONNX(str(path))
    net.setInput(images)
    return net.forward([COVERAGE, BOXES])


def ports_of(path):
    graph = onnx.load(path).graph
    return [
        (port.name, [side.dim_value or side.dim_param for side in port.type.tensor_type.shape.dim])
        for port in (*graph.input, *graph.output)
    ]


def as_table(detections):
    """Returns a sorted array with a row of class, negated score and corners for each detection."""
    return np.array(sorted([target, -score, *box] for target, score, box in detections))


def decoded_in_graph(boxes, scores, classes):
    unused = classes == -1
    assert not scores[unused].any() and not boxes[unused].any()
    assert list(scores) == sorted(scores, reverse=True)
    return as_table(zip(classes[~unused], scores[~unused], boxes[~unused], strict=True))


def test_taos_model_gives_taos_outputs_under_taos_names(project):
    path = export(project, TAO_MODEL, "--onnx_route", "keras2onnx")
    assert ports_of(path) == [
        (INPUT, ["N", 3, 96, 160]),
        (COVERAGE, ["N", 3, 6, 10]),
        (BOXES, ["N", 12, 6, 10]),
    ]
    model = onnx.load(path)
    assert model.opset_import[0].version == 12
    assert {node.op_type for node in model.graph.node} == {"Conv", "Relu", "Add", "Sigmoid"}
    for run in (run_onnx, run_opencv):
        assert_close(run(path, planes_of(IMAGE)), read_expected(VECTORS), 5e-4)


def test_a_trained_model_needs_no_spec_and_matches_our_outputs(trained, project):
    path = export(project, trained.model, "--gen_ds_config")
    _, images, ours = read_sample(path)
    np.testing.assert_array_equal(images, planes_of(path.with_name("model_sample") / "input.png"))
    for run in (run_onnx, run_opencv):
        assert_close(run(path, images), ours, 1e-4)


@pytest.mark.parametrize("opset", [13, 15, 19, 21, 23])
def test_later_opsets_with_a_static_batch(project, opset):
    path = export(project, TAO_MODEL, "--target_opset", opset, "--static_batch_size", 2, "--decode")
    assert onnx.load(path).opset_import[0].version == opset
    assert {shape[0] for _, shape in ports_of(path)} == {2}
    outputs = run_onnx(path, np.repeat(planes_of(IMAGE), 2, axis=0))
    assert_close([head[1:] for head in outputs[:2]], read_expected(VECTORS), 5e-4)


def test_another_size_reaches_every_file(project):
    shutil.rmtree(project.folder / "records")
    path = export(project, TAO_MODEL, *SPEC, "--gen_ds_config", "--input_size", "64x112")
    assert ports_of(path)[:2] == [(INPUT, ["N", 3, 112, 64]), (COVERAGE, ["N", 3, 7, 4])]
    assert read_config(path)["property"]["infer-dims"] == "3;112;64"
    assert "output_image_width: 64" in path.with_name("model_tao_spec.txt").read_text()
    _, images, ours = read_sample(path)
    assert_close(run_onnx(path, images), ours, 5e-4)


def test_another_box_coding_is_folded_into_the_head(project):
    path = export(project, TAO_MODEL, *SPEC, settings=CODING)
    outwards = np.tile([-1, -1, 1, 1], 3).reshape(12, 1, 1)
    deployed = 0.5 + 35 * outwards * run_onnx(path, planes_of(IMAGE))[1]
    assert_close([deployed], [8 + 20 * outwards * read_expected(VECTORS)[1]], 20 * 5e-4)
    assert "was trained with 20 and 8" in refusal(project, path, *SPEC)


def test_export_import_and_export_again(project):
    first = export(project, TAO_MODEL, *SPEC, "--decode")
    assert export(project, first, "--decode", name="again").read_bytes() == first.read_bytes()

    recoded = export(project, TAO_MODEL, *SPEC, name="recoded", settings=CODING)
    again = export(project, recoded, name="recoded_again")
    assert_close(run_onnx(again, planes_of(IMAGE)), run_onnx(recoded, planes_of(IMAGE)), 1e-5)


def test_an_export_evaluates_as_its_model_does(trained, project):
    models = (trained.model, export(project, trained.model))
    costs = [re.search(r"Validation cost: (\S+)", project.evaluate("-m", it))[1] for it in models]
    assert float(costs[1]) == pytest.approx(float(costs[0]), abs=2e-6)


@pytest.mark.parametrize("coding", [{}, CODING], ids=["usual", "recoded"])
def test_the_decoders_give_the_boxes_of_inference(project, coding):
    path = export(project, TAO_MODEL, *SPEC, *DEEPSTREAM, "--decode", settings=NMS | coding)
    project.run("inference", "-m", path, "-i", IMAGE, "-r", "found", "--device", "cpu")
    lines = (project.folder / "found/labels/input.txt").read_text().splitlines()
    want = as_table(
        (list(THRESHOLDS).index(name), float(fields[-1]), map(float, fields[3:7]))
        for name, *fields in map(str.split, lines)
    )
    coverage, _, *decoded = run_onnx(path, planes_of(IMAGE))
    candidates = sum((coverage[0, c] > it[0]).sum() for c, it in enumerate(THRESHOLDS.values()))
    assert set(want[:, 0]) == {0, 1, 2}
    assert len(want) < candidates

    sample = read_sample(path)[0]
    assert {it.pop("name"): tuple(it.values()) for it in sample["classes"]} == THRESHOLDS
    for got in (
        as_table(documented_code()["detect"](path, IMAGE, THRESHOLDS.values())),
        decoded_in_graph(*(output[0] for output in decoded)),
        as_table(it.values() for it in sample["detections"]),
    ):
        # Label files round scores to three decimals, which is too coarse to sort detections by.
        assert len(got) == len(want)
        assert np.abs(got[:, None] - want).max(axis=2).min(axis=0).max() < 0.005


def test_decoding_keeps_the_images_of_a_batch_apart(project):
    path = export(project, TAO_MODEL, "--decode")
    image = planes_of(IMAGE)
    # The cells of a blank image are alike, so their coverages tie.
    outputs = run_onnx(path, np.concatenate([image, image[..., ::-1], 0 * image]))
    for coverage, boxes, *decoded in zip(*outputs, strict=True):
        want = as_table(documented_code()["decode"](coverage, boxes, [(0.1, 0.3)] * 3, 16))
        np.testing.assert_allclose(decoded_in_graph(*decoded), want, atol=1e-3)


def test_decoding_with_nothing_to_find(project):
    settings = {}
    for name in THRESHOLDS:
        settings |= clustering(name, coverage_threshold=1)
    path = export(project, TAO_MODEL, *SPEC, "--decode", settings=settings)
    assert (run_onnx(path, planes_of(IMAGE))[4] == -1).all()


def test_taos_two_files_and_a_whole_config(project):
    engine = ("--data_type", "fp16", "--max_batch_size", 8, "-k", "my-secret-key")
    path = export(project, TAO_MODEL, *SPEC, *DEEPSTREAM, *engine)
    assert path.with_name("labels.txt").read_text() == "disc\ncrate\ncone\n"
    fragment = path.with_name("nvinfer_config.txt").read_text()
    assert fragment == (
        "net-scale-factor=0.00392156862745098\noffsets=0.0;0.0;0.0\ninfer-dims=3;96;160\n"
        "tlt-model-key=\nnetwork-type=0\nnum-detected-classes=3\nmodel-color-format=0\n"
        "maintain-aspect-ratio=0\noutput-tensor-meta=0\n"
    )
    config = read_config(path)
    want = dict(line.split("=") for line in fragment.splitlines() if "key" not in line) | {
        "onnx-file": "model.onnx",
        "labelfile-path": "labels.txt",
        "model-engine-file": "model.onnx_b8_gpu0_fp16.engine",
        "batch-size": "8",
        "network-mode": "2",
        "cluster-mode": "2",
        "scaling-filter": "1",
        "output-blob-names": f"{COVERAGE};{BOXES}",
    }
    assert {key: config["property"][key] for key in want} == want
    assert "The spec has DBSCAN, but the config uses NMS" in project.log
    for file in filter(lambda it: it.is_file(), path.parent.rglob("*")):
        assert b"my-secret-key" not in file.read_bytes()


def test_mixed_algorithms_become_nms_and_an_old_engine_is_noticed(project):
    (project.folder / "out").mkdir()
    (project.folder / "out/model.onnx_b1_gpu0_fp32.engine").touch()
    settings = NMS | clustering("cone", clustering_algorithm="DBSCAN")
    config = read_config(export(project, TAO_MODEL, *SPEC, *DEEPSTREAM, settings=settings))
    assert config["property"]["cluster-mode"] == "2"
    for index, want in enumerate(THRESHOLDS.values()):
        assert tuple(map(float, config[f"class-attrs-{index}"].values())) == want
    assert "the config uses NMS" in project.log
    assert "no earlier model's engine is run" in project.log


def test_the_spec_for_tao_has_only_what_tao_5_accepts(project):
    spec = project.folder / "demo_train.txt"
    text = spec.read_text().replace('key: "disc"', 'key: "Disc"').replace("validation_fold: 0", "")
    text = text.replace("dbscan_min_samples: 1", "dbscan_min_samples: 0.05")
    spec.write_text("\ufeff" + text + "extensions {}")
    settings = clustering("cone", clustering_algorithm="HYBRID", dbscan_confidence_threshold=3)
    path = export(project, TAO_MODEL, *SPEC, *DEEPSTREAM, settings=settings)
    assert project.log.count("TAO 5 refuses") == 2
    copy = path.with_name("model_tao_spec.txt")
    assert not re.search("Disc|extensions|HYBRID", copy.read_text())
    assert (
        re.findall(r"dbscan_(?:min_samples|confidence_threshold): (.*)", copy.read_text())
        == ["1"] * 4
    )
    assert "WARNING" not in project.run("check", "-e", copy, "--spec_only")


def test_names_of_the_output_and_the_status(project):
    shutil.copy(TAO_MODEL, project.folder / "m.hdf5")
    output = project.run("export", "-m", "m.hdf5", "--results_dir", "log")
    assert "Wrote the model to m.onnx" in output
    assert "trtexec --onnx=m.onnx" in output
    exported = (project.folder / "m.onnx").read_bytes()
    again = project.run("export", "-m", "m.hdf5", "--decode", "--results_dir", "log", status=255)
    assert "m.onnx already exists" in again
    assert (project.folder / "m.onnx").read_bytes() == exported
    ends = [line for line in project.status("log") if line["status"] in ("SUCCESS", "FAILURE")]
    assert [line["message"] for line in ends[:2]] == [
        "Export complete.",
        "Export finished successfully.",
    ]
    assert (ends[0]["param_count"], ends[0]["size"]) == (0.342855, len(exported) / 2**20)
    assert ends[2]["status"] == "FAILURE"

    project.run("export", "-m", "m.hdf5", "-o", "bare.etlt", *SPEC, *DEEPSTREAM)
    assert read_config(project.folder / "bare.etlt.onnx")["property"]["onnx-file"] == (
        "bare.etlt.onnx"
    )


def test_mistakes_write_nothing(project):
    spec = (project.folder / "demo_train.txt").read_text()
    (project.folder / "odd.txt").write_text(spec.replace('"cone"', '"cone;pylon"'))
    (project.folder / "out").mkdir()
    (project.folder / "out/no_tao_spec.txt").write_text(spec)
    grey = "--set=augmentation_config.preprocessing.output_image_channel=1"
    for arguments, message in [
        (["--gen_ds_config"], "needs the training spec"),
        (["-e", "demo_convert.txt"], "this is a spec for dataset_convert"),
        ([*SPEC, grey], "takes images with 3"),
        (["--input_size", "640x360"], "use 352 or 368"),
        (["-o", "out/"], "names a folder"),
        ([*SPEC, "--gen_ds_config", "--sample_image", "absent.png"], "absent.png"),
        (["-e", "odd.txt", *DEEPSTREAM], "would split the class name"),
        (["-e", "out/no_tao_spec.txt", *DEEPSTREAM], "would overwrite"),
    ]:
        assert message in refusal(project, TAO_MODEL, *arguments)
    for flag, value in [
        ("--target_opset", 11),
        ("--static_batch_size", 0),
        ("--input_size", "640"),
        ("--input_size", "99999x16"),
    ]:
        assert flag in refusal(project, TAO_MODEL, flag, value, status=2)
