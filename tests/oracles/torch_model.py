"""Runs a Keras model file in PyTorch, in float64, from the file's own description."""

import json

import h5py
import torch
from torch.nn import functional

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "swish": functional.silu,
}


def read_weights(path):
    """Maps (layer, weight) to its values."""
    with h5py.File(path) as file:
        return {
            (layer, name.decode().split("/")[-1].removesuffix(":0")): torch.tensor(
                group[name][()], dtype=torch.float64
            )
            for layer, group in file["model_weights"].items()
            for name in group.attrs["weight_names"]
        }


def in_int8(x, step):
    """Rounds x to INT8 levels `step` apart, and passes its gradient straight through."""
    rounded = torch.clamp(torch.round(x / step), -128, 127) * step
    return rounded.detach() + (x - x.detach())


class TorchModel:
    def __init__(self, path):
        with h5py.File(path) as file:
            self.layers = json.loads(file.attrs["model_config"])["config"]["layers"]
        self.input_shape = self.layers[0]["config"]["batch_input_shape"][1:]
        self.weights = read_weights(path)
        trainable = {layer["name"] for layer in self.layers if layer["config"].get("trainable")}
        self.learnt = {
            (layer, name): weight.requires_grad_()
            for (layer, name), weight in self.weights.items()
            if layer in trainable and not name.startswith(("moving", "scaling"))
        }
        self.steps = 0
        self.dropped = {}
        self.averages = {}  # moving average of each QDQ layer's largest input

    def train_forward(self, images, dropped):
        """`dropped` says, for each Dropout layer, which images it zeroes."""
        self.dropped = dropped
        self.steps += 1
        values = {self.layers[0]["name"]: images}
        for layer in self.layers[1:]:
            sources = layer["inbound_nodes"][0]
            inputs = [values[source[0]] for source in sources]
            values[layer["name"]] = self.apply(layer, inputs, sources[0][3])
        return values["output_cov"], values["output_bbox"]

    def apply(self, layer, inputs, call_arguments):
        name, config, x = layer["name"], layer["config"], inputs[0]
        match layer["class_name"]:
            case "Conv2D" | "QuantizedConv2D" as kind:
                kernel = self.weights[name, "kernel"].permute(3, 2, 0, 1)
                if kind == "QuantizedConv2D":
                    kernel = in_int8(kernel, max(kernel.max() / 127, kernel.min() / -128))
                padding = config["kernel_size"][0] // 2 if config["padding"] == "same" else 0
                bias = self.weights.get((name, "bias"))
                x = functional.conv2d(x, kernel, bias, config["strides"], padding)
                return ACTIVATIONS[config["activation"]](x)
            case "DepthwiseConv2D":
                kernel = self.weights[name, "depthwise_kernel"].permute(2, 3, 0, 1)
                bias = self.weights.get((name, "bias"))
                return functional.conv2d(
                    x, kernel, bias, config["strides"], config["padding"], groups=len(kernel)
                )
            case "BatchNormalization":
                order = ("moving_mean", "moving_variance", "gamma", "beta")
                return functional.batch_norm(
                    x,
                    *(self.weights[name, weight] for weight in order),
                    training=call_arguments.get("training", True),
                    momentum=1 - config["momentum"],
                    eps=config["epsilon"],
                )
            case "Activation":
                return ACTIVATIONS[config["activation"]](x)
            case "ReLU":
                return functional.hardtanh(x, 0, config["max_value"])
            case "LeakyReLU":
                return functional.leaky_relu(x, config["alpha"])
            case "QDQ":
                average = 0.999 * self.averages.get(name, 0) + 0.001 * x.detach().abs().max()
                self.averages[name] = average
                self.weights[name, "scaling_factor"] = average / (1 - 0.999**self.steps)
                return in_int8(x, self.weights[name, "scaling_factor"] / 127)
            case "Add":
                return x + inputs[1]
            case "Multiply":
                return x * inputs[1]
            case "Concatenate":
                return torch.cat(inputs, config["axis"])
            case "ZeroPadding2D":
                rows, columns = config["padding"]
                return functional.pad(x, columns + rows)
            case "UpSampling2D":
                return functional.interpolate(x, None, config["size"], config["interpolation"])
            case "Cropping2D":
                rows, columns = config["cropping"]
                return functional.pad(x, [-count for count in columns + rows])
            case "GlobalAveragePooling2D":
                return x.mean((2, 3))
            case "Reshape":
                return x.reshape(len(x), *config["target_shape"])
            case "Dropout":
                kept = ~torch.tensor(self.dropped[name])
                return x * kept[:, None, None, None] / (1 - config["rate"])
            case "MaxPooling2D" | "AveragePooling2D" as kind:
                pool = functional.max_pool2d if kind == "MaxPooling2D" else functional.avg_pool2d
                zeros = (config["pool_size"][0] - 1) // 2 if config["padding"] == "same" else 0
                padded = functional.pad(x, [zeros] * 4)
                return pool(padded, config["pool_size"], config["strides"])
        raise NotImplementedError(layer["class_name"])
