"""The assignment and Muon of the modern recipe's version 2, in PyTorch, written from the docs."""

import torch
from torch_costs import overlaps

STRIDE, SCALE, OFFSET = 8, 35, 0.5


@torch.no_grad()
def assign(scores, edges, classes, boxes):
    """Returns one image's targets, from its predictions as [class, row, column] and its objects."""
    targets = torch.zeros(*scores.shape, 8, dtype=torch.float64)
    if len(boxes) == 0:
        return targets
    rows, columns = (STRIDE * torch.arange(count) for count in scores.shape[1:])
    corners = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    wanted = torch.cat([corners + OFFSET - low, high - corners - OFFSET], -1) / SCALE
    reach = (high - low).clamp(2 * STRIDE, 8 * STRIDE) / 2
    is_candidate = ((corners + STRIDE / 2 - (low + high) / 2).abs() < reach).all(-1)

    # From here on, tensors are [object, cell].
    iou = overlaps(edges[classes].flatten(1, 2), wanted)[0] * is_candidate
    fit = scores[classes].flatten(1) ** 0.5 * iou**6
    iou *= fit >= fit.topk(10).values[:, -1:]
    kept = (iou == iou.amax(0)) & (iou > 0)
    fit, iou = fit * kept, iou * kept
    quality = fit / fit.amax(1, keepdim=True).clamp(min=1e-300) * iou.amax(1, keepdim=True)

    cells = targets.flatten(1, 2)
    cells[..., 0].index_add_(0, classes, quality)
    cells[..., 1] = quality.sum(0)
    cells[..., 2:6] = (wanted * kept[..., None]).sum(0)
    return targets


class Muon(torch.optim.Optimizer):
    """As torch.optim.Muon with "match_rms_adamw", but in float64, where that rounds to bfloat16."""

    def __init__(self, kernels, lr, momentum, weight_decay):
        super().__init__(kernels, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 1 - group["momentum"])
            x = kernel.grad.lerp(momentum, group["momentum"]).flatten(0, -2).T
            x = x / x.norm()
            for _ in range(5):
                gram = x @ x.T
                x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
            kernel *= 1 - group["lr"] * group["weight_decay"]
            kernel -= group["lr"] * 0.2 * max(x.shape) ** 0.5 * x.T.reshape(kernel.shape)
