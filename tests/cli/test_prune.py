import json
import re
import shlex

import numpy as np
import onnx
import pytest
from exports import IMAGE, TAO_MODEL, VECTORS, assert_close, export, planes_of, run_onnx
from project import read_weights
from pruning import DEAD, copy_with_dead_channels

CASES = json.loads((VECTORS / "prune.json").read_text())["cases"]
ANY_WIDTH = ("-pg", "1", "-nf", "1")


def prune(project, *flags, model=TAO_MODEL, status=0):
    """Runs prune, and returns the path of the pruned model. Sets `project.log`."""
    path = project.folder / "pruned" / "model.hdf5"
    project.log = project.run("prune", "-m", model, "-o", path, *flags, status=status)
    assert status == 0 or not path.exists()
    return path


def parameters_of(weights):
    return sum(values.size for values in weights.values())


def multiply_adds(path):
    """Returns an ONNX model's multiply-adds, from the shapes that ONNX itself infers."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    shapes = {v.name: v.type.tensor_type.shape.dim for v in (*graph.value_info, *graph.output)}
    kernels = {tensor.name: tensor.dims for tensor in graph.initializer}
    return sum(
        np.prod([*kernels[node.input[1]], *(side.dim_value for side in shapes[node.output[0]][2:])])
        for node in graph.node
        if node.op_type == "Conv"
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["flags"])
def test_keeps_the_channels_that_tao_keeps(project, case):
    before = read_weights(TAO_MODEL)
    after = read_weights(prune(project, *case["flags"].split()))
    assert parameters_of(after) == case["param_count"]
    assert f"(pruned model / original model): {case['pruning_ratio']}\n" in project.log
    for layer, count in case["kept_count"].items():
        old, new = (
            next(
                values for name, values in weights.items() if re.match(f"{layer}(_\\d)?/bias", name)
            )
            for weights in (before, after)
        )
        kept = [np.flatnonzero(old == bias).item() for bias in new]
        assert kept == case["kept_indices"].get(layer, list(range(count))), layer


def test_removing_dead_channels_changes_no_output(project):
    stage = [f"block_2{name}" for name in ("a_conv_2", "a_conv_shortcut", "b_conv_2")]
    # block_3b_conv_2's output is summed with channels that are not always 0, so pruning must keep
    # even its all-zero channels.
    convolutions = ["conv1", "block_1b_conv_1", *stage, "block_3b_conv_2"]
    model = copy_with_dead_channels(project.folder / "dead.hdf5", convolutions)
    pruned = prune(project, "-pth", "0", *ANY_WIDTH, model=model)

    rows = re.findall(r"^(\w+) +(\d+) +(\d+) +\d+ +\d+ ", project.log, re.M)
    lost = {name: (int(before), int(after)) for name, before, after in rows if before != after}
    assert list(lost) == [name for name, *_ in rows if name in convolutions[:-1]]
    assert all(before - after == len(range(before)[DEAD]) for before, after in lost.values())
    outputs = [run_onnx(export(project, m, name=m.stem), planes_of(IMAGE)) for m in (model, pruned)]
    assert np.ptp(outputs[0][0]) > 0.01
    assert_close(*outputs, 1e-5)


def test_target_flops_finds_the_least_threshold_that_meets_it(project):
    pruned = prune(project, "--target_flops", "0.3", *ANY_WIDTH)
    log, found = project.log, pruned.read_bytes()
    whole, left = (multiply_adds(export(project, m, name=m.stem)) for m in (TAO_MODEL, pruned))
    assert 0.29 < left / whole <= 0.3
    parameters = parameters_of(read_weights(pruned))
    total = f"total 342855 {parameters} {whole / 1e6:.2f} {left / 1e6:.2f} {left / whole:.1%}"
    assert total in " ".join(log.split())

    threshold = float(re.search(r"is met by --pruning_threshold (\S+)", log)[1])
    assert prune(project, "-pth", threshold, *ANY_WIDTH).read_bytes() == found
    prune(project, "-pth", np.nextafter(threshold, 0), *ANY_WIDTH)
    assert multiply_adds(export(project, pruned, name="wider")) / whole > 0.3


def test_a_target_out_of_reach_names_one_within_it(project):
    prune(project, "--target_flops", "0.01", status=255)
    prune(project, "--target_flops", re.search(r"the least is ([\d.]+)\. ", project.log)[1])


def test_the_suggested_command_retrains_at_any_width(trained, project):
    log = project.run(
        "prune", "-m", trained.model, "-o", "new/odd", "-pth=1", "-pg", "1", "-nf", "5"
    )
    command = shlex.split(re.search(r"Next, to .*?: detectnet_v2 (.*)", log)[1])
    project.run(*command, "--device", "cpu")

    before = read_weights(project.folder / "new/odd.hdf5")
    after = read_weights(project.model("new/odd_retrained"))
    assert after["block_4a_conv_2/kernel:0"].shape == (3, 3, 5, 5)
    assert all(before[name].shape == values.shape for name, values in after.items())
    assert not np.array_equal(before["conv1/kernel:0"], after["conv1/kernel:0"])
    # The pruned model keeps its classes and its spec, so inference needs no -e.
    project.run("inference", "-m", "new/odd.hdf5", "-i", IMAGE, "-r", "found", "--device", "cpu")


def test_status_has_taos_lines(project):
    pruned = prune(project, "-pth", "0.5", "--results_dir", "logs", "-k", "secret")
    started, figures, done = project.status("logs")
    assert started["status"] == "STARTED"
    assert figures["message"] == "Pruning ratio (pruned model / original model): 0.520077000481253"
    assert figures["kpi"] == {
        "pruning_ratio": 0.520077000481253,
        "size": pruned.stat().st_size / 2**20,
        "param_count": 0.178311,
    }
    assert (done["status"], done["message"]) == ("SUCCESS", "Pruning finished successfully.")


def test_says_what_had_no_effect(project):
    prune(project, "-pth", "-1", "-el", "block_1a_conv1", "bn_conv1")
    assert 'no convolution "block_1a_conv1", so it is ignored; did you mean' in project.log
    assert 'no convolution "bn_conv1"' in project.log
    assert "Nothing was removed" in project.log


def test_has_no_spec_to_override(project):
    prune(project, "--set", "random_seed=1", status=255)
    assert "prune reads no spec" in project.log


def test_never_replaces_its_input(project):
    model = prune(project, "-pth", "0.5")
    before = model.read_bytes()
    assert "would be lost" in project.run("prune", "-m", model, "-o", "pruned/model", status=255)
    assert model.read_bytes() == before


@pytest.mark.parametrize(
    "flags",
    ["-pth nan", "-pg 0", "-n L1", "--target_flops 30", "--target_flops 0.3 -pth 0.1"],
)
def test_wrong_flags_are_usage_errors(project, flags):
    prune(project, *flags.split(), status=2)
