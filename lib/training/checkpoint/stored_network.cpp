#include "training/checkpoint/stored_network.h"

#include <algorithm>

#include "base/error.h"
#include "model/graph/keras_names.h"
#include "model/graph/limits.h"

namespace dnv2::checkpoint {
namespace {

using StoredFloats = google::protobuf::RepeatedField<float>;

Activation load_activation(std::string_view name) {
  if (const auto activation = graph::activation_named(name)) return *activation;
  throw InputError("unknown activation {:?}", name);
}

void store_window(const Window& window, stored::Window& out) {
  out.set_size(window.size);
  out.set_stride(window.stride);
  out.set_padding(window.padding);
}

Window load_window(const stored::Window& window) {
  return {window.size(), window.stride(), window.padding()};
}

struct KindWriter {
  stored::Layer& out;

  void operator()(const graph::Input& input) const {
    out.mutable_input()->set_channels(input.shape.channels);
    out.mutable_input()->set_width(input.shape.size.width);
    out.mutable_input()->set_height(input.shape.size.height);
  }
  void operator()(const graph::Conv& conv) const {
    out.mutable_conv()->set_filters(conv.filters);
    store_window(conv.window, *out.mutable_conv()->mutable_window());
    out.mutable_conv()->set_has_bias(conv.has_bias);
    out.mutable_conv()->set_activation(graph::activation_name(conv.activation));
    out.mutable_conv()->set_quantized(conv.quantized);
    out.mutable_conv()->set_depthwise(conv.depthwise);
  }
  void operator()(const graph::BatchNorm& norm) const {
    out.mutable_batch_norm()->set_momentum(norm.momentum);
    out.mutable_batch_norm()->set_epsilon(norm.epsilon);
    out.mutable_batch_norm()->set_frozen(norm.frozen);
  }
  void operator()(const graph::Activate& activate) const {
    out.mutable_activate()->set_activation(graph::activation_name(activate.activation));
  }
  void operator()(const graph::Add& /*add*/) const { out.mutable_add(); }
  void operator()(const graph::Pool& pool) const {
    out.mutable_pool()->set_averages(pool.kind == PoolKind::kAverage);
    store_window(pool.window, *out.mutable_pool()->mutable_window());
  }
  void operator()(const graph::Pad& pad) const {
    out.mutable_pad()->set_top(pad.top);
    out.mutable_pad()->set_bottom(pad.bottom);
    out.mutable_pad()->set_left(pad.left);
    out.mutable_pad()->set_right(pad.right);
  }
  void operator()(const graph::Concat& /*concat*/) const { out.mutable_concat(); }
  void operator()(const graph::GlobalPool& /*pool*/) const { out.mutable_global_pool(); }
  void operator()(const graph::Reshape& /*reshape*/) const { out.mutable_reshape(); }
  void operator()(const graph::Gate& /*gate*/) const { out.mutable_gate(); }
  void operator()(const graph::Drop& drop) const { out.mutable_drop()->set_rate(drop.rate); }
  void operator()(const graph::Quantize& /*quantize*/) const { out.mutable_quantize(); }
  void operator()(const graph::Upsample& /*upsample*/) const { out.mutable_upsample(); }
  void operator()(const graph::Crop& /*crop*/) const { out.mutable_crop(); }
};

graph::LayerKind load_kind(const stored::Layer& layer) {
  switch (layer.kind_case()) {
    case stored::Layer::kInput:
      return graph::Input{
          {layer.input().channels(), {layer.input().width(), layer.input().height()}}};
    case stored::Layer::kConv:
      return graph::Conv{layer.conv().filters(),   load_window(layer.conv().window()),
                         layer.conv().has_bias(),  load_activation(layer.conv().activation()),
                         layer.conv().quantized(), layer.conv().depthwise()};
    case stored::Layer::kBatchNorm:
      return graph::BatchNorm{layer.batch_norm().momentum(), layer.batch_norm().epsilon(),
                              layer.batch_norm().frozen()};
    case stored::Layer::kActivate:
      return graph::Activate{load_activation(layer.activate().activation())};
    case stored::Layer::kAdd:
      return graph::Add{};
    case stored::Layer::kPool:
      return graph::Pool{layer.pool().averages() ? PoolKind::kAverage : PoolKind::kMax,
                         load_window(layer.pool().window())};
    case stored::Layer::kPad:
      return graph::Pad{layer.pad().top(), layer.pad().bottom(), layer.pad().left(),
                        layer.pad().right()};
    case stored::Layer::kConcat:
      return graph::Concat{};
    case stored::Layer::kGlobalPool:
      return graph::GlobalPool{};
    case stored::Layer::kReshape:
      return graph::Reshape{};
    case stored::Layer::kGate:
      return graph::Gate{};
    case stored::Layer::kDrop:
      return graph::Drop{layer.drop().rate()};
    case stored::Layer::kQuantize:
      return graph::Quantize{};
    case stored::Layer::kUpsample:
      return graph::Upsample{};
    case stored::Layer::kCrop:
      return graph::Crop{};
    case stored::Layer::KIND_NOT_SET:
      break;
  }
  throw InputError("layer {} is of an unknown kind", layer.name());
}

graph::Graph load_structure(const stored::Checkpoint& body) {
  graph::Graph graph(body.network_name());
  graph::WeightAllowance allowance(body.ByteSizeLong());
  for (const stored::Layer& layer : body.layers()) {
    const auto inputs =
        find_inputs(graph, layer.name(), {layer.inputs().begin(), layer.inputs().end()});
    graph::Layer& added =
        graph[add_within_limits(graph, layer.name(), load_kind(layer), inputs, allowance)];
    added.trainable = layer.trainable();
    if (std::cmp_not_equal(added.weights.size(), layer.weights_size())) {
      throw InputError("layer {} has the wrong number of weights", layer.name());
    }
  }
  return graph;
}

bool has_averages(const stored::Layer& layer) {
  return layer.weights_size() > 0 && layer.weights(0).averages_size() > 0;
}

void store_values(const graph::Weight& weight, StoredFloats& out) {
  out.Assign(weight.values.begin(), weight.values.end());
}

void load_values(const StoredFloats& values, graph::Layer& layer, int index) {
  graph::Weight& weight = layer.weights[index];
  if (std::cmp_not_equal(weight.values.size(), values.size())) {
    throw InputError("the {} of layer {} has the wrong size", weight.name(), layer.name);
  }
  std::ranges::copy(values, weight.values.begin());
}

}  // namespace

void store_network(const runtime::LearnerState& learning, stored::Checkpoint& body) {
  const graph::Graph& graph = learning.weights;
  body.set_network_name(graph.name());
  for (graph::LayerId id = 0; id < graph.size(); ++id) {
    stored::Layer& layer = *body.add_layers();
    layer.set_name(graph[id].name);
    layer.set_trainable(graph[id].trainable);
    for (const graph::LayerId input : graph[id].inputs) layer.add_inputs(graph[input].name);
    std::visit(KindWriter{layer}, graph[id].kind);

    for (const graph::Weight& weight : graph[id].weights) {
      stored::Weight& out = *layer.add_weights();
      out.set_name(weight.name());
      store_values(weight, *out.mutable_values());
      if (weight.is_statistic()) continue;
      store_values(*learning.first_moments[id].find(weight.role), *out.mutable_first_moments());
      store_values(*learning.second_moments[id].find(weight.role), *out.mutable_second_moments());
      if (learning.averages) {
        store_values(*(*learning.averages)[id].find(weight.role), *out.mutable_averages());
      }
    }
  }
}

runtime::LearnerState load_network(const stored::Checkpoint& body) {
  const graph::Graph structure = load_structure(body);
  runtime::LearnerState learning{structure, structure, structure};
  if (std::ranges::any_of(body.layers(), has_averages)) learning.averages = structure;
  for (graph::LayerId id = 0; id < structure.size(); ++id) {
    for (int index = 0; index < body.layers(id).weights_size(); ++index) {
      const stored::Weight& weight = body.layers(id).weights(index);
      load_values(weight.values(), learning.weights[id], index);
      const bool is_statistic = structure[id].weights[index].is_statistic();
      if (learning.averages) {
        load_values(is_statistic ? weight.values() : weight.averages(), (*learning.averages)[id],
                    index);
      }
      if (is_statistic) continue;
      load_values(weight.first_moments(), learning.first_moments[id], index);
      load_values(weight.second_moments(), learning.second_moments[id], index);
    }
  }
  return learning;
}

}  // namespace dnv2::checkpoint
