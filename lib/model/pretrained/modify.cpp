#include "model/pretrained/modify.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace dnv2::pretrained {
namespace {

using model_io::StoredTensor;

bool is_head_for(const graph::Layer& head, int classes) {
  const auto* conv = std::get_if<graph::Conv>(&head.kind);
  if (conv == nullptr) return false;
  if (head.name == graph::kBoxHead) {
    return conv->filters == 4 * classes && conv->activation == Activation::kLinear;
  }
  return conv->filters == classes && conv->activation == Activation::kSigmoid;
}

// Sets a class's filters to the mean of some old classes'. Filters are a weight's last axis, and
// each class has `run` consecutive ones.
void copy_filters(const graph::Layer& old, std::span<const std::size_t> sources, graph::Layer& head,
                  std::size_t target, std::size_t run) {
  for (std::size_t w = 0; w < head.weights.size(); ++w) {
    const std::vector<float>& from = old.weights[w].values;
    std::vector<float>& to = head.weights[w].values;
    for (std::size_t row = 0; row < to.size() / head.shape.channels; ++row) {
      for (std::size_t i = 0; i < run; ++i) {
        float sum = 0;
        for (const std::size_t source : sources)
          sum += from[row * old.shape.channels + source * run + i];
        to[row * head.shape.channels + target * run + i] = sum / sources.size();
      }
    }
  }
}

// Returns whether two heads have the same weights for each of their filters.
bool have_like_filters(const graph::Layer& a, const graph::Layer& b) {
  return a.weights.size() == b.weights.size() &&
         a.parameter_count() / a.shape.channels == b.parameter_count() / b.shape.channels;
}

}  // namespace

StoredTensor for_image_channels(StoredTensor kernel, int channels) {
  if (kernel.shape.size() != 4 || kernel.shape[2] != (channels == 1 ? 3 : 1)) return kernel;
  constexpr std::array kLuma = {0.299F, 0.587F, 0.114F};
  const std::size_t taps = std::size_t{1} * kernel.shape[0] * kernel.shape[1];
  const std::size_t filters = kernel.shape[3];
  StoredTensor adapted{kernel.shape, std::vector<float>(taps * channels * filters)};
  adapted.shape[2] = channels;
  for (std::size_t i = 0; i < taps * 3 * filters; ++i) {
    const std::size_t grey = i / (3 * filters) * filters + i % filters;
    if (channels == 1) {
      adapted.values[grey] += kernel.values[i];
    } else {
      adapted.values[i] = kernel.values[grey] * kLuma.at(i / filters % 3);
    }
  }
  return adapted;
}

graph::Graph adapt_to_spec(const graph::Graph& graph, int channels, int classes) {
  graph::Graph result(graph.name());
  result.add(graph[0].name, graph::Input{{channels, graph.input_shape().size}});
  for (graph::LayerId id = 1; id < graph.size(); ++id) {
    const graph::Layer& layer = graph[id];
    if (layer.is_head() && !is_head_for(layer, classes)) continue;
    std::vector<graph::LayerId> inputs;
    for (const graph::LayerId input : layer.inputs) {
      const auto kept = result.find(graph[input].name);
      if (!kept) throw InputError("layer {} reads a head, which must end the network", layer.name);
      inputs.push_back(*kept);
    }
    graph::Layer& copy = result[result.add(layer.name, layer.kind, inputs)];
    copy.trainable = layer.trainable;
    const std::vector<graph::Weight> blank = std::exchange(copy.weights, layer.weights);
    if (is_image(result, inputs.front()) && layer.is<graph::Conv>()) {
      graph::Weight& kernel = copy.weights.front();
      auto [shape, values] = for_image_channels({kernel.shape, kernel.values}, channels);
      kernel = {kernel.role, std::move(shape), std::move(values)};
    }
    if (!std::ranges::equal(blank, copy.weights, {}, &graph::Weight::shape,
                            &graph::Weight::shape)) {
      throw InputError("layer {} cannot be made to take images of {} channels", layer.name,
                       channels);
    }
  }
  return result;
}

bool keep_heads_by_name(const graph::Graph& old, std::span<const std::string> old_classes,
                        graph::Graph& graph, std::span<const std::string> classes) {
  if (old_classes.empty() || old_classes.size() == classes.size()) return false;
  for (const std::string_view name : {graph::kCoverageHead, graph::kBoxHead}) {
    const auto head = old.find(name);
    if (!head || !is_head_for(old[*head], static_cast<int>(old_classes.size())) ||
        !have_like_filters(old[*head], graph[*graph.find(name)]))
      return false;
  }
  std::vector<std::size_t> all(old_classes.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::string_view> added;
  for (std::size_t target = 0; target < classes.size(); ++target) {
    const auto namesake = std::ranges::find(all, ascii_lower(classes[target]), [&](std::size_t c) {
      return ascii_lower(old_classes[c]);
    });
    const bool is_new = namesake == all.end();
    const auto sources = is_new ? std::span(all) : std::span(namesake, 1);
    copy_filters(old[old.box_head()], sources, graph[graph.box_head()], target, 4);
    if (is_new) {
      added.emplace_back(classes[target]);
    } else {
      copy_filters(old[old.coverage_head()], sources, graph[graph.coverage_head()], target, 1);
    }
  }
  log::info("{} of the model's {} classes keep their heads{}{}", classes.size() - added.size(),
            old_classes.size(),
            added.empty() ? "" : ", and these start anew: ", fmt::join(added, ", "));
  return true;
}

}  // namespace dnv2::pretrained
