// Fuzzes the safetensors reader. An input is a header if it starts with a brace, and otherwise a
// whole file. The weights are then transferred to a small backbone.

#include "model/pretrained/safetensors.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>

#include "base/log.h"
#include "fuzz/targets/targets.h"
#include "model/pretrained/torch_weights.h"
#include "model/pretrained/transfer.h"

namespace dnv2::fuzz {
namespace {

// Makes a safetensors file from a header and fixed data. Every tensor of the seed starts at byte 0.
std::string with_tensor_bytes(std::string_view header) {
  std::vector<float> values(64, 0.5F);
  values.insert(values.end(), {-1, 0, 3e38F, NAN});
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length)
      .append(header)
      .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

// Returns a small backbone. Its first convolution has no batch norm, and the fuzzer's seed file has
// no weights for its shortcut.
graph::Graph small_backbone(int image_channels) {
  graph::Graph net("backbone");
  net.add("input_1", graph::Input{{image_channels, {8, 8}}});
  const graph::LayerId stem = net.add("conv1", graph::Conv{2, {3, 2, 1}}, {0});
  net.add("block_1a_bn_1", graph::BatchNorm{},
          {net.add("block_1a_conv_1", graph::Conv{2}, {stem})});
  net.add("block_1a_bn_shortcut", graph::BatchNorm{},
          {net.add("block_1a_conv_shortcut", graph::Conv{2}, {stem})});
  return net;
}

void read_safetensors(std::string_view input) {
  const auto file = scratch_file(
      "model.safetensors", input.starts_with('{') ? with_tensor_bytes(input) : std::string(input));
  const model_io::StoredWeights stored = pretrained::from_torch(pretrained::read_safetensors(file));
  const log::Capture unseen;
  for (const int image_channels : {1, 3}) {
    graph::Graph backbone = small_backbone(image_channels);
    pretrained::looks_pruned(backbone, stored);
    pretrained::transfer_weights(backbone, stored);
  }
}

std::vector<std::string> safetensors_seeds() {
  nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
  const auto add = [&](const std::string& name, const std::string& type, int bytes,
                       const std::vector<int>& shape) {
    const int end = std::accumulate(shape.begin(), shape.end(), bytes, std::multiplies());
    header[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {0, end}}};
  };
  add("conv1.weight", "F32", 4, {2, 3, 3, 3});
  add("conv1.bias", "F64", 8, {2});
  add("layer1.0.conv1.weight", "F16", 2, {2, 2, 1, 1});
  add("bn1.num_batches_tracked", "I64", 8, {});
  for (const std::string part : {"weight", "bias", "running_mean", "running_var"}) {
    add("bn1." + part, "F32", 4, {2});
    add("layer1.0.bn1." + part, "BF16", 2, {2});
  }
  return {header.dump(), with_tensor_bytes(header.dump())};
}

}  // namespace

Target safetensors_target() { return {"safetensors", read_safetensors, safetensors_seeds}; }

}  // namespace dnv2::fuzz
