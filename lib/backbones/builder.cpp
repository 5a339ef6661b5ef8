#include "backbones/builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "backbones/heads.h"

namespace dnv2::backbones {
namespace {

void fill_glorot_uniform(graph::Weight& kernel, Random random) {
  const int taps = kernel.shape[0] * kernel.shape[1];
  const double limit = std::sqrt(6.0 / (taps * (kernel.shape[2] + kernel.shape[3])));
  for (float& value : kernel.values) value = static_cast<float>(random.uniform(-limit, limit));
}

// With these, a fresh cell gives an object a chance of 2%, and a box of twice the coding's scale.
constexpr float kBackgroundLogit = -4;
constexpr float kTypicalDistance = 1;

}  // namespace

std::string block_prefix(int stage, int block) {
  constexpr int kAlphabet = 26;
  std::string letters;
  for (int rest = block; rest >= 0; rest = rest / kAlphabet - 1) {
    letters.insert(letters.begin(), static_cast<char>('a' + rest % kAlphabet));
  }
  return fmt::format("block_{}{}_", stage, letters);
}

Builder::Builder(std::string_view backbone_name, Request request)
    : request_(std::move(request)), graph_(fmt::format("{}_detectnet_v2", backbone_name)) {
  graph_.add("input_1", graph::Input{request_.input});
}

graph::LayerId Builder::conv(std::string name, graph::LayerId from, const graph::Conv& conv) {
  const graph::LayerId id = graph_.add(std::move(name), conv, {from});
  fill_glorot_uniform(graph_[id].weights.front(), random_of(id));
  return id;
}

graph::LayerId Builder::batch_norm(std::string name, graph::LayerId from) {
  if (!request_.model.use_batch_norm) return from;
  return graph_.add(std::move(name), graph::BatchNorm{}, {from});
}

graph::LayerId Builder::relu(std::string name, graph::LayerId from) {
  return graph_.add(std::move(name), graph::Activate{Activation::kRelu}, {from});
}

graph::LayerId Builder::max_pool(std::string name, graph::LayerId from, int size, int stride) {
  const graph::Pool pool{PoolKind::kMax, {size, stride, (size - 1) / 2}};
  return graph_.add(std::move(name), pool, {from});
}

graph::LayerId Builder::add(std::string name, graph::LayerId from, graph::LayerId other) {
  return graph_.add(std::move(name), graph::Add{}, {from, other});
}

std::string Builder::numbered(const std::string& stem) {
  return fmt::format("{}_{}", stem, ++last_numbers_[stem]);
}

void Builder::head(std::string_view name, graph::LayerId from, const graph::Conv& kind,
                   float expected) {
  const graph::LayerId id = conv(std::string(name), from, kind);
  if (request_.model.fresh_heads == spec::FreshHeads::kLikeOtherLayers) return;

  constexpr double kDeviation = 0.01;
  Random random = random_of(id);
  for (float& value : graph_[id].weights.front().values) {
    value = static_cast<float>(kDeviation * random.normal());
  }
  std::ranges::fill(graph_[id].weights.back().values, expected);
}

Random Builder::random_of(graph::LayerId id) const {
  return Random(request_.seed, RandomUse::kWeights, {static_cast<std::uint64_t>(id)});
}

graph::Graph Builder::finish(graph::LayerId features) {
  const auto input_of = [&](std::string_view objective, const std::string& text) {
    return text.empty() ? features : find_head_input(graph_, text, objective);
  };
  const spec::HeadInputs& inputs = request_.model.head_inputs;
  if (!graph_.find(graph::kBoxHead)) {
    head(graph::kBoxHead, input_of("bbox", inputs.bbox), {.filters = 4 * request_.classes},
         kTypicalDistance);
  }
  if (!graph_.find(graph::kCoverageHead)) {
    head(graph::kCoverageHead, input_of("cov", inputs.cov),
         {.filters = request_.classes, .activation = Activation::kSigmoid}, kBackgroundLogit);
  }
  require_one_grid(graph_);
  return without_idle_layers(std::move(graph_));
}

}  // namespace dnv2::backbones
