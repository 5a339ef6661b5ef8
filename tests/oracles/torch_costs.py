"""The recipes' costs in PyTorch, written from the formulas in the docs.

Each takes every cell's predicted coverage (or its logit), four box edges, and eight target floats.
"""

import torch
from torch.nn import functional


def tao_costs(coverage, edges, targets, foreground):
    wanted, box_weight, wanted_box = targets[..., 0], targets[..., 1], targets[..., 2:6]
    entropy = -(wanted * (coverage + 1e-5).log() + (1 - wanted) * (1 - coverage + 1e-5).log())
    coverage_cost = torch.where(wanted > 0.5, foreground, 1 - foreground) * entropy
    return coverage_cost, box_weight * (edges - wanted_box).abs().mean(-1)


def area(edges):
    return (edges[..., :2] + edges[..., 2:]).relu().prod(-1)


def overlaps(edges, wanted):
    """Returns the IoU and the generalised IoU."""
    shared = area(torch.minimum(edges, wanted))
    union = area(edges) + area(wanted) - shared + 1e-9
    hull = area(torch.maximum(edges, wanted)) + 1e-9
    return shared / union, shared / union - (hull - union) / hull


def focal_cost(logits, quality):
    entropy = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return entropy * (logits.sigmoid() - quality) ** 2


def quality_costs(logits, edges, targets):
    """Returns each cell's contribution to the coverage cost and to the box cost."""
    positive, wanted_box = targets[..., 0] > 0.3, targets[..., 2:6]
    box_weight = targets[..., 1] * positive
    iou, giou = overlaps(edges, wanted_box)
    box_cost = 1 - giou + 0.1 * (edges - wanted_box).abs().mean(-1)
    return (
        focal_cost(logits, (iou * positive).detach()) / positive.sum().clamp(min=1),
        box_weight * box_cost / box_weight.sum().clamp(min=1e-30),
    )


def aligned_costs(logits, edges, targets):
    """Like quality_costs(), for targets that were assigned."""
    quality, box_weight, wanted_box = targets[..., 0], targets[..., 1], targets[..., 2:6]
    sides = (wanted_box[..., :2] + wanted_box[..., 2:]).clamp(min=1e-9).tile(2)
    errors = (edges - wanted_box).abs() / sides
    box_cost = 1 - overlaps(edges, wanted_box)[1] + 0.5 * errors.mean(-1)
    return (
        focal_cost(logits, quality) / quality.sum().clamp(min=1),
        box_weight * box_cost / box_weight.sum().clamp(min=1),
    )
