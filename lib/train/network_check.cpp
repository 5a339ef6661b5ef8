#include "train/network_check.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "base/log.h"
#include "loader/sample_order.h"

namespace dnv2::train {
namespace {

void doubt_partial_cells(const spec::Experiment& experiment, const graph::Graph& graph) {
  const int stride = stride_of(graph);
  const Size input = graph.input_shape().size;
  const Size whole{round_up(input.width, stride), round_up(input.height, stride)};
  if (input == whole) return;
  log::warning(
      "{}: the network's stride is {}, so at {}x{} its cells drift from what they see; {}x{} fits",
      experiment.source.locate("augmentation_config.preprocessing").text(), stride, input.width,
      input.height, whole.width, whole.height);
}

// Of the batch norms whose statistics have never been measured, and will be; 0 if there is none.
float slowest_fresh_momentum(const graph::Graph& graph) {
  float slowest = 0;
  for (const graph::Layer& layer : graph.layers()) {
    const auto* norm = std::get_if<graph::BatchNorm>(&layer.kind);
    if (norm == nullptr || norm->frozen || !layer.trainable) continue;
    const std::vector<float>& variances = layer.find(graph::WeightRole::kMovingVariance)->values;
    if (std::ranges::count(variances, 1.0F) == layer.shape.channels) {
      slowest = std::max(slowest, norm->momentum);
    }
  }
  return slowest;
}

// The usual momentum settles sooner than a network learns.
void doubt_slow_statistics(const spec::Experiment& experiment, const graph::Graph& graph,
                           double steps) {
  constexpr double kHarmlessRest = 1e-3;  // of the variances' starting value, 1
  const float momentum = slowest_fresh_momentum(graph);
  if (momentum <= graph::BatchNorm{}.momentum || std::pow(momentum, steps) <= kHarmlessRest) return;
  log::warning(
      "{}: this network's batch norms, of momentum {}, need about {:.0f} steps to settle, and the "
      "run has {}. Its AP will be low however well it learns; raise num_epochs, or start from "
      "pretrained weights",
      experiment.source.locate("training_config.num_epochs").text(), momentum,
      std::round(std::log(kHarmlessRest) / std::log(momentum) / 100) * 100, steps);
}

}  // namespace

void check_network(const spec::Experiment& experiment, const graph::Graph& graph,
                   std::size_t frames, int ranks) {
  const spec::Training& training = experiment.training;
  const double steps = loader::steps_per_epoch(frames, training.images_per_rank_and_step(), ranks);
  doubt_partial_cells(experiment, graph);
  doubt_slow_statistics(experiment, graph, steps * training.num_epochs);
}

}  // namespace dnv2::train
