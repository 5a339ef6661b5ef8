"""Our fp32 training steps against PyTorch's in float64."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch_costs import aligned_costs, quality_costs, tao_costs
from torch_model import TorchModel, read_weights
from torch_recipe import Muon, assign

BETAS = (0.9, 0.999)
EPSILON = 1e-8
OBJECT = np.dtype([("class", np.int32), ("box", np.float32, 4)])


def assigned_targets(coverage, edges, objects):
    targets = []
    for scores, own_edges, slots in zip(coverage, edges, objects, strict=True):
        used = slots[slots["class"] >= 0]
        classes, boxes = (torch.tensor(used[field].copy()) for field in ("class", "box"))
        targets.append(assign(scores, own_edges, classes.long(), boxes.double()))
    return torch.stack(targets)


def task_cost(coverage, boxes, targets, objects, class_weights, network):
    images, classes, rows, columns = coverage.shape
    targets = targets.reshape(images, classes, rows, columns, -1)
    edges = boxes.reshape(images, classes, 4, rows, columns).movedim(2, -1)
    foreground, coverage_weights, box_weights = class_weights.T[:, None, :, None, None]
    if network == "pyramid":
        targets = assigned_targets(coverage, edges, objects)
        coverage_cost, box_cost = aligned_costs(coverage.logit(), edges, targets)
    elif network == "modern":
        coverage_cost, box_cost = quality_costs(coverage.logit(), edges, targets)
    else:
        coverage_cost, box_cost = tao_costs(coverage, edges, targets, foreground)
    costs = (coverage_weights * coverage_cost + box_weights * box_cost).sum(1)
    return costs.sum() if network in ("modern", "pyramid") else costs.mean()


def optimizers_for(model, run):
    """Returns AdamW, and then Muon for each kernel that the run gives to it."""
    groups, muons = [], []
    outer = (model.layers[1]["name"], "output_cov", "output_bbox")
    for (layer, name), weight in model.learnt.items():
        rate = run["learning_rate"] * run["rates"][layer]
        decay = run["weight_decay"] if name.endswith("kernel") else 0
        if run["muon_momentum"] and name == "kernel" and layer not in outer:
            muons.append(Muon([weight], rate, run["muon_momentum"], decay))
        else:
            groups.append({"params": [weight], "lr": rate, "weight_decay": decay})
    return [torch.optim.AdamW(groups, betas=BETAS), *muons]


def penalty(model, run):
    return sum(
        run["l1"] * weight.abs().sum() + run["l2"] * weight.square().sum()
        for (_, name), weight in model.weights.items()
        if name in ("kernel", "depthwise_kernel", "bias")
    )


def repeat_steps(run_tool, folder, network, first_batch=0, most=None):
    run_tool("training_steps", folder, network, first_batch)
    run = json.loads((folder / "run.json").read_text())
    model = TorchModel(folder / "initial.hdf5")
    count, (channels, height, width) = len(run["costs"]), model.input_shape
    pixels = np.fromfile(folder / "pixels", np.uint8).reshape(count, -1, height, width, channels)
    images = torch.tensor(pixels, dtype=torch.float64).permute(0, 1, 4, 2, 3) / 255
    targets = torch.tensor(np.fromfile(folder / "targets", np.float32)).double().reshape(count, -1)
    class_weights = torch.tensor(run["class_weights"], dtype=torch.float64)
    objects = np.fromfile(folder / "objects", OBJECT).reshape(count, run["batch"], -1)

    optimizers = optimizers_for(model, run)
    averages = {key: weight.detach().clone() for key, weight in model.learnt.items()}
    costs, norms, gradients = [], [], None
    for step in range(most or count):
        for optimizer in optimizers:
            optimizer.zero_grad()
        outputs = model.train_forward(images[step], run["dropped"][step])
        task = task_cost(*outputs, targets[step], objects[step], class_weights, network)
        task.backward()
        gradients = gradients or {key: weight.grad.clone() for key, weight in model.learnt.items()}
        if run["largest_norm"]:
            norms.append(torch.nn.utils.clip_grad_norm_(model.learnt.values(), run["largest_norm"]))
        regularization = penalty(model, run)
        regularization.backward()
        costs.append((task + regularization).item())
        # PyTorch adds epsilon after the bias correction, and TensorFlow before it.
        for group in optimizers[0].param_groups:
            group["eps"] = EPSILON / math.sqrt(1 - BETAS[1] ** (step + 1))
        for optimizer in optimizers:
            optimizer.step()
        for key, weight in model.learnt.items():
            averages[key].lerp_(
                weight.detach(), 1 - min(run["averaging"], (2 + step) / (11 + step))
            )
    results = {"costs": costs, "norms": norms, "gradients": gradients, "averages": averages}
    return SimpleNamespace(folder=folder, run=run, model=model, **results)


@pytest.fixture(
    scope="module", params=["mixed", "quantized", "branching", "resnet", "modern", "pyramid"]
)
def steps(request, run_tool, tmp_path_factory):
    return repeat_steps(run_tool, tmp_path_factory.mktemp(request.param), request.param)


def test_gradients_agree(steps):
    ours = read_weights(steps.folder / "gradients.hdf5")
    for key, theirs in steps.gradients.items():
        # The 1e-12 allows for a bias before a batch norm, whose true gradient is 0.
        assert (ours[key] - theirs).norm() <= 1e-4 * theirs.norm() + 1e-12, key


def test_gradients_agree_for_every_backbone(run_tool, tmp_path_factory, tao_backbone):
    def worst_error(batch):
        folder = tmp_path_factory.mktemp("batch")
        theirs = repeat_steps(run_tool, folder, tao_backbone.model, batch, most=1).gradients
        ours = read_weights(folder / "gradients.hdf5")
        # Bound the divisor from below, since a shift that a later batch norm cancels has gradient
        # 0.
        floor = max(gradient.norm() for gradient in theirs.values()) / 100
        return max(
            (ours[key] - want).norm() / max(want.norm(), floor) for key, want in theirs.items()
        )

    # In a deep network, rounding now and then flips a ReLU. A fault would show in every batch.
    errors = []
    for batch in range(8):
        errors.append(worst_error(batch))
        if batch > 0 and min(errors) <= 1e-4:
            break
    assert min(errors) <= 1e-4
    assert max(errors) <= 0.05


def test_costs_agree_over_ten_steps(steps):
    assert steps.run["costs"] == pytest.approx(steps.costs, rel=1e-4)


def test_ten_steps_move_every_weight_and_statistic_alike(steps):
    initial = read_weights(steps.folder / "initial.hdf5")
    ours = read_weights(steps.folder / "final.hdf5")
    for key, theirs in steps.model.weights.items():
        moved = (theirs.detach() - initial[key]).norm()
        # The 1e-12 allows for a quantisation range that stays at 6, ReLU6's ceiling, and never
        # moves.
        assert (ours[key] - theirs.detach()).norm() <= 1e-2 * moved + 1e-12, key


def test_the_averaged_weights_agree_after_steps_with_and_without_clipping(run_tool, tmp_path):
    steps = repeat_steps(run_tool, tmp_path, "pyramid")
    assert min(steps.norms) < steps.run["largest_norm"] < max(steps.norms)
    initial = read_weights(tmp_path / "initial.hdf5")
    ours = read_weights(tmp_path / "averaged.hdf5")
    for key, theirs in steps.averages.items():
        assert (ours[key] - theirs).norm() <= 1e-2 * (theirs - initial[key]).norm(), key


def test_the_reference_muon_is_pytorchs_own_up_to_bfloat16():
    torch.manual_seed(0)
    for shape in ((40, 16), (8, 24)):
        start = torch.randn(shape)
        ours, theirs = start.double().requires_grad_(), start.clone().requires_grad_()
        optimizers = (
            Muon([ours], 0.01, 0.95, 0.1),
            torch.optim.Muon([theirs], 0.01, 0.1, 0.95, adjust_lr_fn="match_rms_adamw"),
        )
        for _ in range(5):
            theirs.grad = torch.randn(shape)
            ours.grad = theirs.grad.double()
            for optimizer in optimizers:
                optimizer.step()
        assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
