"""Times a tuned PyTorch version of the training step, on a batch that is already on the device."""

import argparse
import json
import time

import torch
from torch import Tensor, nn

CLASSES = 3
BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}
STAGES = ((64, 2), (128, 2), (256, 2), (512, 1))  # each ResNet stage's channels and stride
WARM_UP_STEPS = {"cpu": 1, "cuda": 10}


def conv_norm(inputs: int, filters: int, size: int, stride: int) -> nn.Module:
    # TAO's biases are left out: batch norm cancels them, and PyTorch would pay for them.
    conv = nn.Conv2d(inputs, filters, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(filters, eps=1e-3, momentum=0.01))


class Block(nn.Module):
    def __init__(self, inputs: int, middle: int, outputs: int, stride: int, projects: bool):
        super().__init__()
        self.first = conv_norm(inputs, middle, 3, stride)
        self.second = conv_norm(middle, outputs, 3, 1)
        self.shortcut = conv_norm(inputs, outputs, 1, stride) if projects else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        return y.add_(self.shortcut(x)).relu_()


class Detector(nn.Module):
    """`widths` gives a pruned network's filters, by the names of TAO's layers."""

    def __init__(self, depth: int, widths: dict[str, int]):
        super().__init__()
        channels = widths.get("conv1", 64)
        self.body = nn.Sequential(conv_norm(3, channels, 7, 2), nn.ReLU(inplace=True))
        for stage, (width, stride) in enumerate(STAGES):
            for block in range(BLOCKS[depth][stage]):
                name = f"block_{stage + 1}{'abcdef'[block]}_conv_"
                middle, outputs = (widths.get(name + n, width) for n in "12")
                is_first = block == 0
                self.body.append(
                    Block(channels, middle, outputs, stride if is_first else 1, is_first)
                )
                channels = outputs
        self.coverage = nn.Conv2d(channels, CLASSES, 1)
        self.boxes = nn.Conv2d(channels, 4 * CLASSES, 1)

    def forward(self, images: Tensor, coverage: Tensor, boxes: Tensor) -> Tensor:
        """Runs the network on `images`, and returns its loss against the targets."""
        features = self.body(images)
        p = self.coverage(features).float().sigmoid()
        entropy = -(coverage * (p + 1e-5).log() + (1 - coverage) * (1 - p + 1e-5).log())
        distance = (self.boxes(features).float() - boxes).abs()
        cost = (torch.where(coverage > 0.5, 0.05, 0.95) * entropy).mean()
        return cost + (coverage.repeat_interleave(4, 1) * distance).mean()


def measure(options: argparse.Namespace) -> None:
    device, on_gpu = options.device, options.device == "cuda"
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high" if on_gpu else "highest")
    model = Detector(options.depth, json.loads(options.widths)).to(device)
    model.to(memory_format=torch.channels_last)
    cost = torch.compile(model, mode="reduce-overhead") if options.compile else model
    adam = torch.optim.Adam(model.parameters(), 5e-6, fused=True)
    scaler = torch.amp.GradScaler(device, enabled=options.amp and on_gpu)

    def random_batch(channels: int, stride: int) -> Tensor:
        shape = (options.batch, channels, options.height // stride, options.width // stride)
        return torch.rand(shape, device=device).contiguous(memory_format=torch.channels_last)

    batch = random_batch(3, 1), random_batch(CLASSES, 16), random_batch(4 * CLASSES, 16)

    def seconds_for(steps: int) -> float:
        start = time.perf_counter()
        for _ in range(steps):
            adam.zero_grad()
            with torch.autocast(device, enabled=options.amp):
                loss = cost(*batch)
            scaler.scale(loss).backward()
            scaler.step(adam)
            scaler.update()
        if on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    seconds_for(WARM_UP_STEPS[device])
    speed = options.steps * options.batch / seconds_for(options.steps)
    # Keras also counts a bias and two moving statistics for each batch norm channel.
    channels = sum(m.num_features for m in model.modules() if isinstance(m, nn.BatchNorm2d))
    print(f"{sum(p.numel() for p in model.parameters()) + 3 * channels} parameters")
    print(f"Train Samples / sec: {speed:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=WARM_UP_STEPS, required=True)
    for number in ("depth", "width", "height", "batch", "steps"):
        parser.add_argument(f"--{number}", type=int, required=True)
    parser.add_argument("--widths", default="{}", help="as JSON")
    parser.add_argument("--amp", action="store_true")
    parser.add_argument("--compile", action="store_true", help="with CUDA graphs")
    measure(parser.parse_args())
