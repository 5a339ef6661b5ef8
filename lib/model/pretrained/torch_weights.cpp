#include "model/pretrained/torch_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "model/backbones/builder.h"
#include "model/io/onnx_terms.h"

namespace dnv2::pretrained {
namespace {

using model_io::StoredTensor;

constexpr double kTorchEpsilon = 1e-5;
constexpr std::array kImageNetMean = {0.485, 0.456, 0.406};
constexpr std::array kImageNetDeviation = {0.229, 0.224, 0.225};

// Converts a kernel to Keras's layout from PyTorch's, which is the same as ONNX's.
StoredTensor to_keras_kernel(const StoredTensor& torch) {
  StoredTensor kernel{{torch.shape[2], torch.shape[3], torch.shape[1], torch.shape[0]},
                      std::vector<float>(torch.values.size())};
  model_io::for_each_tap(kernel.shape, [&](std::size_t in_keras, std::size_t in_torch) {
    kernel.values[in_keras] = torch.values[in_torch];
  });
  return kernel;
}

StoredTensor zero_bias(int filters) { return {{filters}, std::vector<float>(filters)}; }

// Folds ImageNet's input normalisation into the first convolution:
// w·(x − mean)/deviation = (w/deviation)·x − w·mean/deviation.
// Only the padding differs afterwards: it stands for black, not for the mean colour.
void absorb_normalisation(StoredTensor& kernel, StoredTensor& bias) {
  const std::size_t filters = bias.values.size();
  std::vector<double> shifted(bias.values.begin(), bias.values.end());
  for (std::size_t i = 0; i < kernel.values.size(); ++i) {
    const std::size_t channel = i / filters % 3;
    kernel.values[i] = static_cast<float>(kernel.values[i] / kImageNetDeviation.at(channel));
    shifted[i % filters] -= kernel.values[i] * kImageNetMean.at(channel);
  }
  bias.values.assign(shifted.begin(), shifted.end());
}

// Returns the prefix that a wrapper such as DataParallel has put before every tensor's name, or
// nothing if no tensor is named `landmark`.
std::optional<std::string> prefix_before(std::string_view landmark, const NamedTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with(landmark)) return name.substr(0, name.size() - landmark.size());
  }
  return std::nullopt;
}

// The weights of a dead channel have decayed to subnormal numbers, which are slow on a CPU.
void flush_tiny_values(NamedTensors& tensors) {
  for (auto& [name, tensor] : tensors) {
    std::ranges::replace_if(tensor.values, [](float value) { return std::abs(value) < 1e-15F; }, 0);
  }
}

class Translator {
 public:
  // `epsilon` is that of the batch norms which will take the weights.
  Translator(NamedTensors tensors, std::string prefix, double epsilon)
      : tensors_(std::move(tensors)), prefix_(std::move(prefix)), epsilon_(epsilon) {}

  model_io::StoredWeights resnet() && {
    move_conv("conv1", "conv1");
    move_norm("bn1", "bn_conv1");
    for (int stage = 1; stage <= 4; ++stage) {
      for (int block = 0; find(fmt::format("layer{}.{}.conv1.weight", stage, block)); ++block) {
        move_block(fmt::format("layer{}.{}.", stage, block), backbones::block_prefix(stage, block));
      }
    }
    return finish("conv1");
  }

  model_io::StoredWeights mobilenet_v4() && {
    constexpr int kStages = 4;
    constexpr int kMostBlocks = 6;
    flush_tiny_values(tensors_);
    move_unit("conv_stem", "bn1", "conv_stem");
    for (int stage = 0; stage < kStages; ++stage) {
      for (int block = 0; block < kMostBlocks; ++block) {
        const std::string from = fmt::format("blocks.{}.{}.", stage, block);
        const std::string to = fmt::format("blocks_{}_{}", stage, block);
        move_unit(from + "conv", from + "bn1", to);
        for (const char* part : {"dw_start", "pw_exp", "dw_mid", "pw_proj"}) {
          move_unit(from + part + ".conv", from + part + ".bn", to + '_' + part);
        }
      }
    }
    return finish("conv_stem");
  }

 private:
  model_io::StoredWeights finish(const std::string& stem_name) {
    if (const auto stem = layers_.find(stem_name);
        stem != layers_.end() && stem->second[0].shape[2] == 3) {
      stem->second.resize(2, zero_bias(stem->second[0].shape[3]));
      absorb_normalisation(stem->second[0], stem->second[1]);
    }
    for (auto& [name, tensor] : tensors_) {
      layers_[name.substr(0, name.rfind('.'))].push_back(std::move(tensor));
    }
    return std::move(layers_);
  }

  const StoredTensor* find(const std::string& name) const {
    const auto found = tensors_.find(prefix_ + name);
    return found == tensors_.end() ? nullptr : &found->second;
  }

  bool is_vector(const std::string& name, int length) const {
    return find(name) != nullptr && find(name)->shape == std::vector{length};
  }

  StoredTensor take(const std::string& name) {
    return std::move(tensors_.extract(prefix_ + name).mapped());
  }

  void move_block(const std::string& from, const std::string& to) {
    for (int n = 1; n <= 3; ++n) {
      move_conv(fmt::format("{}conv{}", from, n), fmt::format("{}conv_{}", to, n));
      move_norm(fmt::format("{}bn{}", from, n), fmt::format("{}bn_{}", to, n));
    }
    move_conv(from + "downsample.0", to + "conv_shortcut");
    move_norm(from + "downsample.1", to + "bn_shortcut");
  }

  // Moves a convolution that has no bias, and may be depthwise, with its batch norm.
  void move_unit(const std::string& conv, const std::string& norm, const std::string& to) {
    move_conv(conv, to);
    move_norm(norm, to + "_bn");
    if (!layers_.contains(to)) return;
    layers_[to].resize(1);
    std::vector<int>& shape = layers_[to][0].shape;
    if (to.find("_dw_") != to.npos) std::swap(shape[2], shape[3]);
  }

  // move_conv() and move_norm() do nothing if `from` is absent or is another kind of layer.
  void move_conv(const std::string& from, const std::string& to) {
    const StoredTensor* weight = find(from + ".weight");
    if (weight == nullptr || weight->shape.size() != 4 || weight->values.empty()) return;
    const int filters = weight->shape[0];
    layers_[to] = {to_keras_kernel(take(from + ".weight")),
                   is_vector(from + ".bias", filters) ? take(from + ".bias") : zero_bias(filters)};
  }

  void move_norm(const std::string& from, const std::string& to) {
    constexpr std::array kParts = {".weight", ".bias", ".running_mean", ".running_var"};
    const StoredTensor* scale = find(from + ".weight");
    const int channels = scale == nullptr ? 0 : static_cast<int>(scale->values.size());
    if (!std::ranges::all_of(kParts, [&](auto part) { return is_vector(from + part, channels); })) {
      return;
    }
    std::vector<StoredTensor> norm;
    norm.reserve(kParts.size());
    for (const char* part : kParts) norm.push_back(take(from + part));
    for (int c = 0; c < channels; ++c) {
      const double variance = norm[3].values[c];
      if (variance < 0) throw InputError("{}.running_var is negative; the file is damaged", from);
      norm[0].values[c] *=
          static_cast<float>(std::sqrt((variance + epsilon_) / (variance + kTorchEpsilon)));
    }
    layers_[to] = std::move(norm);
  }

  NamedTensors tensors_;  // the tensors not yet moved to layers_
  std::string prefix_;
  double epsilon_;
  model_io::StoredWeights layers_;
};

}  // namespace

model_io::StoredWeights from_torch(NamedTensors tensors) {
  constexpr std::string_view kInResNet = "layer1.0.conv1.weight";
  if (const auto prefix = prefix_before(kInResNet, tensors)) {
    return Translator(std::move(tensors), *prefix, graph::BatchNorm{}.epsilon).resnet();
  }
  if (const auto prefix = prefix_before("blocks.2.0.pw_exp.conv.weight", tensors)) {
    return Translator(std::move(tensors), *prefix, kTorchEpsilon).mobilenet_v4();
  }
  throw InputError(
      "not a ResNet of timm or torchvision, nor timm's MobileNetV4: it has no tensor {}{}. Use one "
      "such as hf://timm/resnet18.a1_in1k",
      kInResNet, tensors.empty() ? "" : ", and its first is " + tensors.begin()->first);
}

}  // namespace dnv2::pretrained
