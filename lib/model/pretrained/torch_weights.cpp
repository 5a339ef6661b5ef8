#include "model/pretrained/torch_resnet.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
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

// Returns the prefix that a wrapper such as DataParallel has put before every tensor's name.
std::string common_prefix(const NamedTensors& tensors) {
  constexpr std::string_view kLandmark = "layer1.0.conv1.weight";
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with(kLandmark)) return name.substr(0, name.size() - kLandmark.size());
  }
  throw InputError(
      "not a ResNet of timm or torchvision: it has no tensor {}{}. Use one such as "
      "hf://timm/resnet18.a1_in1k",
      kLandmark, tensors.empty() ? "" : ", and its first is " + tensors.begin()->first);
}

class Translator {
 public:
  explicit Translator(NamedTensors tensors)
      : tensors_(std::move(tensors)), prefix_(common_prefix(tensors_)) {}

  model_io::StoredWeights run() && {
    move_conv("conv1", "conv1");
    move_norm("bn1", "bn_conv1");
    for (int stage = 1; stage <= 4; ++stage) {
      for (int block = 0; find(fmt::format("layer{}.{}.conv1.weight", stage, block)); ++block) {
        move_block(fmt::format("layer{}.{}.", stage, block), backbones::block_prefix(stage, block));
      }
    }
    if (const auto stem = layers_.find("conv1");
        stem != layers_.end() && stem->second[0].shape[2] == 3) {
      absorb_normalisation(stem->second[0], stem->second[1]);
    }
    for (auto& [name, tensor] : tensors_) {
      layers_[name.substr(0, name.rfind('.'))].push_back(std::move(tensor));
    }
    return std::move(layers_);
  }

 private:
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

  // move_conv() and move_norm() do nothing if `from` is absent or is another kind of layer.
  void move_conv(const std::string& from, const std::string& to) {
    const StoredTensor* weight = find(from + ".weight");
    if (weight == nullptr || weight->shape.size() != 4 || weight->values.empty()) return;
    const int filters = weight->shape[0];
    layers_[to] = {to_keras_kernel(take(from + ".weight")),
                   is_vector(from + ".bias", filters)
                       ? take(from + ".bias")
                       : StoredTensor{{filters}, std::vector<float>(filters)}};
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
      norm[0].values[c] *= static_cast<float>(
          std::sqrt((variance + graph::BatchNorm{}.epsilon) / (variance + kTorchEpsilon)));
    }
    layers_[to] = std::move(norm);
  }

  NamedTensors tensors_;  // the tensors not yet moved to layers_
  std::string prefix_;
  model_io::StoredWeights layers_;
};

}  // namespace

model_io::StoredWeights from_torch_resnet(NamedTensors tensors) {
  return Translator(std::move(tensors)).run();
}

}  // namespace dnv2::pretrained
