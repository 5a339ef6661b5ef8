#include "model/backbones/builder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "model/backbones/pyramid.h"

namespace dnv2::backbones {
namespace {

void fill_glorot_uniform(graph::Weight& kernel, Random random) {
  const int taps = kernel.shape[0] * kernel.shape[1];
  const double limit = std::sqrt(6.0 / (taps * (kernel.shape[2] + kernel.shape[3])));
  for (float& value : kernel.values) value = static_cast<float>(random.uniform(-limit, limit));
}

void fill_he_normal(graph::Weight& kernel, Random random) {
  constexpr double kTruncatedNormalDeviation = 0.87962566;
  const int fan_out = kernel.shape[0] * kernel.shape[1] * kernel.shape[3];
  const double deviation = std::sqrt(2.0 / fan_out) / kTruncatedNormalDeviation;
  for (float& value : kernel.values) value = static_cast<float>(random.truncated_normal(deviation));
}

// Returns the layer named `text` or, failing that, the only one with `text` in its name. Otherwise
// throws an InputError about the spec field objective_set.`objective`.input.
LayerId find_head_input(const graph::Graph& graph, std::string_view text,
                        std::string_view objective) {
  std::vector<std::string> names;
  std::vector<std::string> matches;
  LayerId match = 0;
  for (LayerId id = 1; id < graph.size(); ++id) {
    const std::string& name = graph[id].name;
    if (graph[id].is_head()) continue;
    if (name == text) return id;
    names.push_back(name);
    if (name.find(text) == name.npos) continue;
    matches.push_back(name);
    match = id;
  }
  if (matches.size() == 1) return match;
  if (!matches.empty()) {
    throw InputError("objective_set.{}.input: {:?} is in the names of {} layers; choose one of {}",
                     objective, text, matches.size(), fmt::join(matches, ", "));
  }
  const std::optional<std::string> guess = closest_match(text, names);
  throw InputError("objective_set.{}.input: no layer of the backbone has {:?} in its name; {}",
                   objective, text,
                   guess ? fmt::format("did you mean {}?", *guess)
                         : fmt::format("those are {}", fmt::join(names, ", ")));
}

// Throws InputError if the two heads have output grids of different sizes.
void require_one_grid(const graph::Graph& graph) {
  const graph::Layer& for_coverage = graph[graph[graph.coverage_head()].inputs.at(0)];
  const graph::Layer& for_boxes = graph[graph[graph.box_head()].inputs.at(0)];
  const Size coverage = for_coverage.shape.size;
  const Size boxes = for_boxes.shape.size;
  if (coverage == boxes) return;
  throw InputError(
      "objective_set: cov reads {}, of {}x{} cells, and bbox reads {}, of {}x{}; give both an "
      "input of the same size",
      for_coverage.name, coverage.width, coverage.height, for_boxes.name, boxes.width,
      boxes.height);
}

// Drops the layers that neither head depends on.
graph::Graph without_unused_layers(graph::Graph graph) {
  std::vector<bool> is_used(graph.size());
  is_used[graph.coverage_head()] = is_used[graph.box_head()] = true;
  for (LayerId id = graph.size() - 1; id > 0; --id) {
    if (!is_used[id]) continue;
    for (const LayerId input : graph[id].inputs) is_used[input] = true;
  }
  if (std::ranges::count(is_used, false) == 0) return graph;

  return rebuild(graph, [&](graph::Graph& kept, LayerId id, const auto& inputs) {
    return is_used[id] ? kept.add_copy(graph[id], inputs) : 0;
  });
}

}  // namespace

std::string block_prefix(int stage, int block) {
  constexpr int kAlphabet = 26;
  std::string letters;
  for (int rest = block; rest >= 0; rest = rest / kAlphabet - 1) {
    letters.insert(letters.begin(), static_cast<char>('a' + rest % kAlphabet));
  }
  return fmt::format("block_{}{}_", stage, letters);
}

std::optional<int> number_after(std::string_view prefix, std::string_view layer) {
  if (!layer.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const auto parsed =
      std::from_chars(layer.data() + prefix.size(), layer.data() + layer.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

Builder::Builder(std::string_view backbone_name, Request request, Style style)
    : request_(std::move(request)),
      style_(style),
      graph_(fmt::format("{}_detectnet_v2", backbone_name)) {
  graph_.add("input_1", graph::Input{request_.input});
}

LayerId Builder::conv(std::string name, LayerId from, const graph::Conv& conv) {
  const LayerId id = graph_.add(std::move(name), conv, {from});
  const auto fill =
      style_.has_he_kernels && !graph_[id].is_head() ? fill_he_normal : fill_glorot_uniform;
  fill(graph_[id].weights.front(), random_of(id));
  return id;
}

LayerId Builder::batch_norm(std::string name, LayerId from) {
  if (!request_.design.use_batch_norm) return from;
  return graph_.add(std::move(name), graph::BatchNorm{style_.momentum, style_.epsilon}, {from});
}

LayerId Builder::activate(std::string name, LayerId from) {
  return graph_.add(std::move(name), graph::Activate{style_.activation}, {from});
}

LayerId Builder::unit(UnitNames names, LayerId from, const graph::Conv& kind) {
  const LayerId convolved = conv(std::move(names.conv), from, kind);
  return activate(std::move(names.activation), batch_norm(std::move(names.norm), convolved));
}

LayerId Builder::max_pool(std::string name, LayerId from, int size, int stride) {
  const graph::Pool pool{PoolKind::kMax, {size, stride, (size - 1) / 2}};
  return graph_.add(std::move(name), pool, {from});
}

LayerId Builder::layer(std::string name, const graph::LayerKind& kind, std::vector<LayerId> from) {
  return graph_.add(std::move(name), kind, std::move(from));
}

std::string Builder::numbered(const std::string& stem) {
  return fmt::format("{}_{}", stem, ++last_numbers_[stem]);
}

void Builder::head(std::string_view name, LayerId from, const graph::Conv& kind) {
  const LayerId id = conv(std::string(name), from, kind);
  const std::optional<HeadPrior>& prior = request_.design.head_prior;
  if (!prior) return;

  Random random = random_of(id);
  for (float& value : graph_[id].weights.front().values) {
    value = static_cast<float>(prior->kernel_deviation * random.normal());
  }
  std::ranges::fill(graph_[id].weights.back().values,
                    name == graph::kBoxHead ? prior->edge_distance : prior->coverage_logit);
}

Random Builder::random_of(LayerId id) const {
  return Random(request_.seed, RandomUse::kWeights, {static_cast<std::uint64_t>(id)});
}

graph::Graph Builder::finish(LayerId features) {
  if (!request_.design.feature_pyramid) return finish_with_heads({features, features});
  return finish_with_heads(add_pyramid(*this, find_levels(graph_, features)));
}

graph::Graph Builder::finish_with_heads(HeadFeatures features) {
  const auto input_of = [&](std::string_view objective, const std::string& text, LayerId usual) {
    return text.empty() ? usual : find_head_input(graph_, text, objective);
  };
  const HeadInputs& inputs = request_.design.head_inputs;
  if (!graph_.find(graph::kBoxHead)) {
    head(graph::kBoxHead, input_of("bbox", inputs.bbox, features.boxes),
         {.filters = 4 * request_.classes});
  }
  if (!graph_.find(graph::kCoverageHead)) {
    head(graph::kCoverageHead, input_of("cov", inputs.cov, features.coverage),
         {.filters = request_.classes, .activation = Activation::kSigmoid});
  }
  require_one_grid(graph_);
  return without_unused_layers(std::move(graph_));
}

}  // namespace dnv2::backbones
