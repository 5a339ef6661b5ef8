#include "model/graph/limits.h"

#include <algorithm>
#include <variant>

#include "base/error.h"

namespace dnv2::graph {
namespace {

// The limit on a file's weights grows with its size, but is never below this, since zeros compress
// and layers may share weights.
constexpr std::int64_t kMinWeightLimit = std::int64_t{1} << 22;

void check_declared_sizes(const std::string& name, const LayerKind& kind) {
  const auto check = [&](std::string_view what, int value, int least, int most) {
    if (value < least || value > most) {
      throw InputError("layer {} has {} {}, and only {} to {} is supported", name, what, value,
                       least, most);
    }
  };
  const auto check_window = [&](const Window& window) {
    check("a window of", window.size, 1, kMaxWindow);
    check("a stride of", window.stride, 1, kMaxWindow);
    check("a padding of", window.padding, 0, kMaxWindow);
  };
  if (const auto* input = std::get_if<Input>(&kind)) {
    check("a depth of", input->shape.channels, 1, kMaxExtent);
    check("a width of", input->shape.size.width, 1, kMaxExtent);
    check("a height of", input->shape.size.height, 1, kMaxExtent);
  } else if (const auto* conv = std::get_if<Conv>(&kind)) {
    if (!conv->depthwise) check("a depth of", conv->filters, 1, kMaxExtent);
    check_window(conv->window);
  } else if (const auto* pool = std::get_if<Pool>(&kind)) {
    check_window(pool->window);
  } else if (const auto* pad = std::get_if<Pad>(&kind)) {
    for (const int zeros : {pad->top, pad->bottom, pad->left, pad->right})
      check("a padding of", zeros, 0, kMaxWindow);
  } else if (const auto* drop = std::get_if<Drop>(&kind);
             drop && !(drop->rate >= 0 && drop->rate < 1)) {
    throw InputError("layer {} has a rate of {}, and only 0 to below 1 is supported", name,
                     drop->rate);
  }
}

void check_input_count(std::string_view name, std::size_t count) {
  if (count <= kMaxLayerInputs) return;
  throw InputError("layer {:.256} has more inputs than the limit of {}", name, kMaxLayerInputs);
}

double declared_weights(const LayerKind& kind, double input_channels) {
  if (const auto* conv = std::get_if<Conv>(&kind)) {
    const double taps = conv->window.size * conv->window.size;
    const double biases = conv->has_bias ? 1 : 0;
    if (conv->depthwise) return (taps + biases) * input_channels;
    return (taps * input_channels + biases) * conv->filters;
  }
  return std::holds_alternative<BatchNorm>(kind) ? 4 * input_channels : 0;
}

}  // namespace

WeightAllowance::WeightAllowance(std::uintmax_t file_bytes)
    : file_bytes_(file_bytes),
      limit_(std::clamp(static_cast<std::int64_t>(file_bytes), kMinWeightLimit, kMaxWeights)) {}

void WeightAllowance::spend(double count, std::string_view spender) {
  spent_ += count;
  if (spent_ <= static_cast<double>(limit_)) return;
  throw InputError(
      "{} takes the model to {:.0f} weights, past the limit of {}{}", spender, spent_, limit_,
      limit_ == kMaxWeights ? "" : fmt::format(" for a file of {} bytes", file_bytes_));
}

std::vector<LayerId> find_inputs(const Graph& graph, std::string_view reader,
                                 const std::vector<std::string>& names) {
  check_input_count(reader, names.size());
  std::vector<LayerId> inputs;
  for (const std::string& name : names) {
    const std::optional<LayerId> input = graph.find(name);
    if (!input) throw InputError("layer {} reads {}, which is not before it", reader, name);
    inputs.push_back(*input);
  }
  return inputs;
}

LayerId add_within_limits(Graph& graph, const std::string& name, const LayerKind& kind,
                          const std::vector<LayerId>& inputs, WeightAllowance& allowance) {
  if (graph.size() == kMaxLayers) {
    throw InputError("has more layers than the limit of {}", kMaxLayers);
  }
  if (name.size() > kMaxNameBytes) {
    throw InputError("the name of layer {:.40}... is past the limit of {} bytes", name,
                     kMaxNameBytes);
  }
  check_input_count(name, inputs.size());
  check_declared_sizes(name, kind);
  allowance.spend(declared_weights(kind, inputs.empty() ? 0 : graph[inputs[0]].shape.channels),
                  "layer " + name);
  const LayerId id = graph.add(name, kind, inputs);
  const auto [channels, size, stride] = graph[id].shape;
  if (channels > kMaxExtent) {
    throw InputError("layer {} has {} channels, past the limit of {}", name, channels, kMaxExtent);
  }
  if (std::int64_t{channels} * size.width * size.height > kMaxLayerOutput) {
    throw InputError("layer {} has an output of {}x{}x{} values, past the limit of {}", name,
                     channels, size.height, size.width, kMaxLayerOutput);
  }
  return id;
}

}  // namespace dnv2::graph
