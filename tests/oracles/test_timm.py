"""Starts from a PyTorch classifier, and checks that our network computes what that one does."""

import os
import subprocess
import urllib.request
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch.nn import functional
from torch_model import TorchModel

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build"))
MEAN = torch.tensor([0.485, 0.456, 0.406], dtype=torch.float64).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225], dtype=torch.float64).view(3, 1, 1)
CHANNELS = "augmentation_config.preprocessing.output_image_channel"


def start_from(source, folder, *settings, environment=None):
    settings = (f"model_config.pretrained_model_file={source}", *settings)
    command = [BUILD / "tests/initial_model", ROOT / "specs/demo_train.txt", folder / "start.hdf5"]
    return subprocess.run(
        [*command, *settings], env=environment, capture_output=True, text=True, timeout=600
    )


def our_outputs(folder, images, last, training=False):
    """Returns the output of each layer up to the one named `last`."""
    model = TorchModel(folder / "start.hdf5")
    values = {"input_1": images}
    for layer in model.layers[1:]:
        inputs = [values[source[0]] for source in layer["inbound_nodes"][0]]
        values[layer["name"]] = model.apply(layer, inputs, {"training": training}).detach()
        if layer["name"] == last:
            return values
    raise AssertionError(f"no layer {last}")


class TorchResNet:
    """The forward pass of timm's and torchvision's ResNets, from their tensors."""

    def __init__(self, path):
        tensors = safetensors.torch.load_file(path)
        self.tensors = {name.removeprefix("module."): t.double() for name, t in tensors.items()}

    def unit(self, x, conv, norm, stride=1):
        kernel = self.tensors[f"{conv}.weight"]
        groups = x.shape[1] // kernel.shape[1]
        x = functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=groups)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.tensors[f"{norm}.{part}"] for part in parts))

    def stem(self, images):
        return self.unit((images - MEAN) / DEVIATION, "conv1", "bn1", stride=2)

    def block(self, x, name, stride=1):
        y = self.unit(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
        y = self.unit(y, f"{name}.conv2", f"{name}.bn2")
        if f"{name}.conv3.weight" in self.tensors:
            y = self.unit(y.relu(), f"{name}.conv3", f"{name}.bn3")
        if f"{name}.downsample.0.weight" in self.tensors:
            x = self.unit(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        else:
            x = x[..., ::stride, ::stride]
        return (x + y).relu()


class TorchMobileNet(TorchResNet):
    """The forward pass of timm's MobileNetV4, whose tensors say which parts each block has."""

    def stem(self, images):
        return self.unit((images - MEAN) / DEVIATION, "conv_stem", "bn1", stride=2).relu()

    def block(self, x, name, stride=1):
        if f"{name}.conv.weight" in self.tensors:
            return self.unit(x, f"{name}.conv", f"{name}.bn1", stride).relu()
        y = x
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{name}.{part}.conv.weight" in self.tensors:
                own_stride = stride if part == "dw_mid" else 1
                y = self.unit(y, f"{name}.{part}.conv", f"{name}.{part}.bn", own_stride)
                y = y.relu() if part in ("pw_exp", "dw_mid") else y
        return x + y if stride == 1 else y


def assert_same(got, want, what):
    error = ((got - want).abs().max() / want.abs().max()).item()
    print(f"{what}: off by {error:.1e} of the largest value")
    assert error < 1e-5, what


def assert_same_stem(got, want):
    assert_same(got[..., 2:-2, 2:-2], want[..., 2:-2, 2:-2], "the stem")


def noise(*shape):
    return torch.rand(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(1))


def skip_unless_served(path):
    """Skips if the hub is unreachable. Uses urllib, so that a bug in our client still fails."""
    if os.environ.get("HF_HUB_OFFLINE"):
        pytest.skip("HF_HUB_OFFLINE is set")
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/{path}"
    try:
        urllib.request.urlopen(urllib.request.Request(url, method="HEAD"), timeout=20).close()
    except OSError as error:
        pytest.skip(f"the weights cannot be had: {error}")


def start_from_hub(name, folder, *settings):
    """Returns the log, and the path of the downloaded weights."""
    environment = {**os.environ, "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    cache = environment["HF_HUB_CACHE"] = BUILD / "hub"
    pattern = f"models--timm--{name}/snapshots/*/model.safetensors"
    if not any(cache.glob(pattern)):
        skip_unless_served(f"timm/{name}/resolve/main/model.safetensors")
    run = start_from(f"hf://timm/{name}", folder, *settings, environment=environment)
    assert run.returncode == 0, run.stdout
    assert "WARNING" not in run.stdout
    return run.stdout, next(cache.glob(pattern))


@pytest.mark.parametrize(("depth", "loaded"), [(18, "40 of the backbone's 42"), (50, "106 of")])
def test_timms_own_weights_load_and_compute_the_same(tmp_path, depth, loaded):
    settings = (f"model_config.num_layers={depth}", "model_config.use_pooling=true")
    log, weights = start_from_hub(f"resnet{depth}.a1_in1k", tmp_path, *settings)
    assert f"Loaded {loaded}" in log
    assert "no place for them (1): fc" in log

    theirs = TorchResNet(weights)
    images = noise(1, 3, 64, 96)
    blocks = [2, 2, 2, 2] if depth == 18 else [3, 4, 6, 3]
    ours = our_outputs(tmp_path, images, f"block_4{'abc'[blocks[3] - 1]}_relu")
    assert_same_stem(ours["bn_conv1"], theirs.stem(images))

    # Compare each residual block separately, running PyTorch's with our strides instead of its own.
    x = ours["max_pooling2d_1"]
    for stage, count in enumerate(blocks, 1):
        for block in range(count):
            stride = 2 if block == 0 and stage in (2, 3) else 1
            y = ours[f"block_{stage}{'abcdef'[block]}_relu"]
            assert_same(y, theirs.block(x, f"layer{stage}.{block}", stride), (stage, block))
            x = y


def test_timms_mobilenet_v4_loads_and_computes_the_same(tmp_path):
    settings = ("model_config.arch=mobilenet_v4", "model_config.num_layers=0")
    log, weights = start_from_hub("mobilenetv4_conv_small.e2400_r224_in1k", tmp_path, *settings)
    assert "Loaded 88 of the backbone's 88" in log

    theirs = TorchMobileNet(weights)
    images = noise(1, 3, 96, 128)
    ours = our_outputs(tmp_path, images, "blocks_3_5_add")
    x = ours["conv_stem_relu"]
    assert_same_stem(x, theirs.stem(images))
    for stage, count in enumerate((2, 2, 6, 6)):
        for block in range(count):
            x = theirs.block(x, f"blocks.{stage}.{block}", 2 if block == 0 else 1)
    assert_same(ours["blocks_3_5_add"], x, "the last block")


def test_a_resnet_under_a_pyramid_has_the_strides_of_timms(tmp_path):
    settings = ("model_config.use_pooling=true", "extensions.feature_pyramid=true")
    _, weights = start_from_hub(
        "resnet18.a1_in1k", tmp_path, "model_config.num_layers=18", *settings
    )
    theirs = TorchResNet(weights)
    ours = our_outputs(tmp_path, noise(1, 3, 64, 96), "block_4b_relu")
    x = ours["max_pooling2d_1"]
    for stage in range(1, 5):
        x = theirs.block(theirs.block(x, f"layer{stage}.0", min(stage, 2)), f"layer{stage}.1")
    assert_same(ours["block_4b_relu"], x, "the last block")


@pytest.fixture
def first_stage(tmp_path):
    """A file with the stem and first stage of a ResNet-18, as DataParallel names them."""
    torch.manual_seed(1)
    tensors = {"fc.weight": torch.randn(10, 512)}
    units = [("conv1", "bn1", 3, 7, torch.float16)]
    for block, dtype in enumerate((torch.bfloat16, torch.float64)):
        units += [
            (f"layer1.{block}.conv{n}", f"layer1.{block}.bn{n}", 64, 3, dtype) for n in (1, 2)
        ]
    for conv, norm, inputs, size, dtype in units:
        tensors[f"{conv}.weight"] = (torch.randn(64, inputs, size, size) / size / 8).to(dtype)
        tensors[f"{norm}.weight"] = torch.rand(64) + 0.5
        tensors[f"{norm}.bias"] = torch.randn(64) / 2
        tensors[f"{norm}.running_mean"] = torch.randn(64) / 4
        tensors[f"{norm}.running_var"] = torch.rand(64) + 0.05
        tensors[f"{norm}.num_batches_tracked"] = torch.tensor(7)
    path = tmp_path / "weights"
    safetensors.torch.save_file({f"module.{n}": t for n, t in tensors.items()}, path, {"a": "b"})
    return path


@pytest.mark.parametrize("has_norms", [True, False])
def test_missing_shortcuts_and_norms_change_nothing(tmp_path, first_stage, has_norms):
    run = start_from(
        *(first_stage, tmp_path, "model_config.num_layers=18", "model_config.all_projections=true"),
        f"model_config.use_batch_norm={has_norms}",
    )
    assert "pass their input on" in run.stdout
    theirs = TorchResNet(first_stage)
    images = noise(1, 3, 32, 48)
    ours = our_outputs(tmp_path, images, "block_1b_relu")
    assert_same_stem(ours["activation_1"], theirs.stem(images).relu())
    want = theirs.block(theirs.block(ours["activation_1"], "layer1.0", 2), "layer1.1")
    assert_same(ours["block_1b_relu"], want, "the first stage")


def test_a_new_shortcut_passes_its_input_on_in_training_too(tmp_path, first_stage):
    start_from(
        first_stage, tmp_path, "model_config.num_layers=18", "model_config.all_projections=1"
    )
    # The noise has a mean of 0, so the zero padding does not shift the batch statistics.
    ours = our_outputs(tmp_path, noise(8, 3, 64, 64) - 0.5, "block_1b_relu", training=True)
    for block in "ab":
        given = ours[f"block_1{block}_conv_shortcut"]
        error = ours[f"block_1{block}_bn_shortcut"] - given
        assert error.norm() < 0.1 * given.norm()


def test_a_grey_image_acts_as_three_equal_channels(tmp_path, first_stage):
    start_from(first_stage, tmp_path, f"{CHANNELS}=1")
    images = noise(1, 1, 32, 32)
    got = our_outputs(tmp_path, images, "bn_conv1")["bn_conv1"]
    assert_same_stem(got, TorchResNet(first_stage).stem(images.expand(1, 3, 32, 32)))
