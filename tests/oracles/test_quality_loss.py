"""Compares the MODERN recipe's loss with PyTorch's autograd in float64, including edge cases."""

import numpy as np
import pytest
import torch
from torch_costs import quality_costs

CELLS = 200


def ordinary():
    random = np.random.default_rng(0)
    targets = np.ones((CELLS, 8))
    targets[:, 0] = random.integers(0, 17, CELLS) / 16
    targets[:, 1] = targets[:, 0] / random.uniform(1, 9, CELLS)
    targets[:, 2:6] = random.uniform(0.05, 2, (CELLS, 4))
    return random.normal(0, 3, CELLS), random.uniform(0, 2, (CELLS, 4)), targets


CASES = {
    "ordinary": lambda logits, edges, targets: (logits, edges, targets),
    "no box": lambda logits, edges, targets: (logits, edges, targets * ([0] * 6 + [1, 1])),
    "exact": lambda logits, edges, targets: (logits, targets[:, 2:6], targets),
    "points": lambda logits, edges, targets: (logits, edges * 0, targets),
    "lines": lambda logits, edges, targets: (logits, edges * [0, 1, 0, 1], targets),
    "inside out": lambda logits, edges, targets: (logits, -edges, targets),
    "far away": lambda logits, edges, targets: (logits, edges + [-50, 0, 50, 0], targets),
    "huge": lambda logits, edges, targets: (logits, edges * 1e6, targets),
    "saturated": lambda logits, edges, targets: (logits * 1e3, edges, targets),
}


@pytest.mark.parametrize("case", CASES)
def test_the_costs_and_their_gradients_agree(case, run_tool, tmp_path):
    logits, edges, targets = (values.astype(np.float32) for values in CASES[case](*ordinary()))
    for name, values in (("logits", logits[:, None]), ("boxes", edges), ("targets", targets)):
        np.pad(values, ((0, 0), (0, 8 - values.shape[1]))).tofile(tmp_path / name)
    run_tool("quality_loss", tmp_path)

    logits, edges, targets = (
        torch.tensor(values, dtype=torch.float64, requires_grad=True)
        for values in (logits, edges, targets)
    )
    costs = [cost.sum() for cost in quality_costs(logits, edges, targets)]
    sum(costs).backward()

    ours = np.fromfile(tmp_path / "costs", np.float32)
    assert ours == pytest.approx([cost.item() for cost in costs], rel=1e-5, abs=1e-7)
    for name, theirs in (("logit_gradient", logits.grad[:, None]), ("box_gradient", edges.grad)):
        ours = np.fromfile(tmp_path / name, np.float32).reshape(CELLS, 8)[:, : theirs.shape[1]]
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-8, err_msg=name)
