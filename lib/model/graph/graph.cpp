#include "model/graph/graph.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "model/graph/limits.h"

namespace dnv2::graph {
namespace {

Weight filled_weight(WeightRole role, std::vector<int> shape, float value) {
  const std::size_t count =
      std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  return {role, std::move(shape), std::vector<float>(count, value)};
}

// Gives a new layer the weights that its kind and its inputs imply, and returns its shape.
struct LayerCompleter {
  Layer& layer;
  std::vector<FeatureShape> inputs;
  Size image;

  FeatureShape operator()(const Input& input) const {
    expect_inputs(0);
    return input.shape;
  }

  FeatureShape operator()(const Conv& conv) const {
    const int channels = only_input().channels;
    const int filters = conv.depthwise ? channels : conv.filters;
    std::get<Conv>(layer.kind).filters = filters;
    const FeatureShape shape = slide(conv.window, filters);
    const int size = conv.window.size;
    layer.weights.push_back(filled_weight(WeightRole::kKernel,
                                          {size, size, channels, conv.depthwise ? 1 : filters}, 0));
    if (conv.has_bias) layer.weights.push_back(filled_weight(WeightRole::kBias, {filters}, 0));
    return shape;
  }

  FeatureShape operator()(const BatchNorm&) const {
    const int channels = only_input().channels;
    layer.weights = {filled_weight(WeightRole::kGamma, {channels}, 1),
                     filled_weight(WeightRole::kBeta, {channels}, 0),
                     filled_weight(WeightRole::kMovingMean, {channels}, 0),
                     filled_weight(WeightRole::kMovingVariance, {channels}, 1)};
    return inputs[0];
  }

  FeatureShape operator()(const Activate&) const { return only_input(); }

  FeatureShape operator()(const Add&) const {
    expect_inputs(2);
    if (inputs[0].channels != inputs[1].channels || inputs[0].size != inputs[1].size) {
      refuse("adds tensors of different shapes", inputs[1]);
    }
    return inputs[0];
  }

  FeatureShape operator()(const Pool& pool) const {
    return slide(pool.window, only_input().channels);
  }

  FeatureShape operator()(const Pad& pad) const {
    FeatureShape shape = only_input();
    shape.size.width += pad.left + pad.right;
    shape.size.height += pad.top + pad.bottom;
    return shape;
  }

  FeatureShape operator()(const Upsample&) const {
    const auto [channels, size, stride] = only_input();
    if (stride % 2 != 0 || std::max(size.width, size.height) > kMaxExtent) {
      throw InputError("layer {} would enlarge {} beyond the image", layer.name,
                       describe(inputs[0]));
    }
    return {channels, {2 * size.width, 2 * size.height}, stride / 2};
  }

  FeatureShape operator()(const Crop&) const {
    const auto [channels, size, stride] = only_input();
    return {channels,
            {std::min(size.width, divide_up(image.width, stride)),
             std::min(size.height, divide_up(image.height, stride))},
            stride};
  }

  FeatureShape operator()(const Concat&) const {
    expect_inputs(std::max<std::size_t>(inputs.size(), 2));
    FeatureShape shape{0, inputs[0].size, inputs[0].stride};
    for (const FeatureShape& input : inputs) {
      if (input.size != shape.size) refuse("joins tensors of different sizes", input);
      shape.channels += input.channels;
    }
    return shape;
  }

  FeatureShape operator()(const GlobalPool&) const {
    expect_inputs(1);
    return one_pixel();
  }

  FeatureShape operator()(const Reshape&) const {
    if (only_input() != one_pixel()) refuse("reshapes more than one pixel", one_pixel());
    return inputs[0];
  }

  FeatureShape operator()(const Gate&) const {
    expect_inputs(2);
    if (inputs[1].channels != inputs[0].channels || inputs[1].size != Size{1, 1}) {
      refuse("does not multiply by one value a channel", inputs[1]);
    }
    return inputs[0];
  }

  FeatureShape operator()(const Drop&) const { return only_input(); }

  FeatureShape operator()(const Quantize&) const {
    layer.weights = {filled_weight(WeightRole::kRange, {}, kRelu6Ceiling)};
    return only_input();
  }

  const FeatureShape& only_input() const {
    expect_inputs(1);
    return inputs[0];
  }

  void expect_inputs(std::size_t count) const {
    if (inputs.size() != count) {
      throw InputError("layer {} has {} inputs and needs {}", layer.name, inputs.size(), count);
    }
  }

  [[noreturn]] void refuse(std::string_view problem, const FeatureShape& other) const {
    throw InputError("layer {} {}, {} and {}", layer.name, problem, describe(inputs[0]),
                     describe(other));
  }

  FeatureShape one_pixel() const { return {inputs[0].channels, {1, 1}, inputs[0].stride}; }

  FeatureShape slide(const Window& window, int channels) const {
    const Size size = inputs[0].size;
    if (std::min(size.width, size.height) + 2 * window.padding < window.size) {
      throw InputError("layer {} has a window of {}, larger than its input of {}", layer.name,
                       window.size, describe(inputs[0]));
    }
    // The strides in a damaged file could overflow an int.
    const auto stride =
        std::min<std::int64_t>(std::int64_t{1} * inputs[0].stride * window.stride, kMaxExtent);
    return {channels,
            {window.output_extent(size.width), window.output_extent(size.height)},
            static_cast<int>(stride)};
  }

  static std::string describe(const FeatureShape& shape) {
    return fmt::format("({}, {}, {})", shape.channels, shape.size.height, shape.size.width);
  }
};

LayerId find_head(const Graph& graph, std::string_view name) {
  if (const std::optional<LayerId> head = graph.find(name)) return *head;
  throw InputError("the model {} has no layer {}, so it is not a DetectNet_v2 detector",
                   graph.name(), name);
}

}  // namespace

std::string_view Weight::name() const {
  constexpr std::array kNames = {"kernel",          "bias",          "gamma", "beta", "moving_mean",
                                 "moving_variance", "scaling_factor"};
  return kNames.at(static_cast<std::size_t>(role));
}

const Weight* Layer::find(WeightRole role) const {
  const auto found = std::ranges::find(weights, role, &Weight::role);
  return found == weights.end() ? nullptr : &*found;
}

std::int64_t Layer::parameter_count() const {
  std::int64_t count = 0;
  for (const Weight& weight : weights) count += std::ssize(weight.values);
  return count;
}

LayerId Graph::add(std::string name, const LayerKind& kind, std::vector<LayerId> inputs) {
  if (find(name)) throw InputError("two layers are named {}", name);
  if (std::holds_alternative<Input>(kind) != layers_.empty()) {
    throw InputError("layer {}: a model has one input, which is its first layer", name);
  }
  Layer layer{.name = std::move(name), .kind = kind, .inputs = std::move(inputs)};
  LayerCompleter completer{.layer = layer, .image = layers_.empty() ? Size{} : input_shape().size};
  for (const LayerId input : layer.inputs) completer.inputs.push_back(layers_.at(input).shape);
  layer.shape = std::visit(completer, kind);
  ids_[layer.name] = size();
  layers_.push_back(std::move(layer));
  return size() - 1;
}

LayerId Graph::add_copy(const Layer& layer, std::vector<LayerId> inputs) {
  const LayerId id = add(layer.name, layer.kind, std::move(inputs));
  layers_[id].trainable = layer.trainable;
  layers_[id].weights = layer.weights;
  return id;
}

std::optional<LayerId> Graph::find(std::string_view name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void Graph::rename(LayerId id, std::string_view name) {
  const std::optional<LayerId> same_name = find(name);
  const std::string old_name = std::exchange(layers_.at(id).name, name);
  ids_.erase(old_name);
  if (same_name) {
    layers_[*same_name].name = old_name;
    ids_[old_name] = *same_name;
  }
  ids_[layers_[id].name] = id;
}

LayerId Graph::coverage_head() const { return find_head(*this, kCoverageHead); }

LayerId Graph::box_head() const { return find_head(*this, kBoxHead); }

ParameterCount count_parameters(const Graph& graph) {
  ParameterCount count;
  for (const Layer& layer : graph.layers()) {
    for (const Weight& weight : layer.weights) {
      count.total += std::ssize(weight.values);
      if (layer.trainable && !weight.is_statistic()) count.trainable += std::ssize(weight.values);
    }
  }
  return count;
}

std::vector<std::vector<LayerId>> find_readers(const Graph& graph) {
  std::vector<std::vector<LayerId>> readers(graph.size());
  for (LayerId id = 0; id < graph.size(); ++id) {
    for (const LayerId input : graph[id].inputs) readers[input].push_back(id);
  }
  return readers;
}

bool is_image(const Graph& graph, LayerId id) {
  while (graph[id].is<Quantize>() || graph[id].is<Pad>()) id = graph[id].inputs[0];
  return id == 0;
}

CellPitch cell_pitch(const Graph& graph) {
  const Size input = graph.input_shape().size;
  return {static_cast<float>(input.width) / graph.grid().width,
          static_cast<float>(input.height) / graph.grid().height};
}

Graph with_input_size(const Graph& graph, Size size) {
  return rebuild(graph, [&](Graph& resized, LayerId id, const std::vector<LayerId>& inputs) {
    if (id != 0) return resized.add_copy(graph[id], inputs);
    Layer input = graph[id];
    std::get<Input>(input.kind).shape.size = size;
    return resized.add_copy(input, inputs);
  });
}

}  // namespace dnv2::graph
