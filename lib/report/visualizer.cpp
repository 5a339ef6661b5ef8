#include "report/visualizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace dnv2::report {
namespace {

struct Objective {
  std::string_view name;
  float PerObjective::* value;
};
constexpr std::array kObjectives = {Objective{"cov", &PerObjective::cov},
                                    Objective{"bbox", &PerObjective::bbox}};

constexpr std::array kHistogramGroups = {std::pair{graph::WeightRole::kKernel, "weight"},
                                         std::pair{graph::WeightRole::kGamma, "gamma"},
                                         std::pair{graph::WeightRole::kBeta, "beta"}};

void add_class_costs(EventWriter& events, std::int64_t step,
                     std::span<const spec::TargetClass> classes, const StepScalars& scalars) {
  const auto weighted_cost = [&](std::size_t index, const Objective& objective) {
    return classes[index].cost.class_weight * scalars.objective_weights.at(index).*objective.value *
           scalars.mean_costs.at(index).*objective.value;
  };
  float total = 0;
  for (std::size_t index = 0; index < classes.size(); ++index) {
    for (const Objective& objective : kObjectives) total += weighted_cost(index, objective);
  }

  for (std::size_t index = 0; index < classes.size(); ++index) {
    for (const Objective& objective : kObjectives) {
      const auto add = [&](std::string_view prefix, float value) {
        events.add_scalar(fmt::format("{}_{}_{}", prefix, classes[index].name, objective.name),
                          step, value);
      };
      add("mean_cost", scalars.mean_costs[index].*objective.value);
      add("cost_percentage", total == 0 ? 0 : 100 * weighted_cost(index, objective) / total);
      add("cost_autoweight", scalars.objective_weights[index].*objective.value);
    }
  }
}

}  // namespace

Visualizer::Visualizer(const std::filesystem::path& events_folder,
                       const spec::Experiment& experiment)
    : experiment_(experiment), events_(events_folder) {}

void Visualizer::add_step(std::int64_t step, const StepScalars& scalars) {
  const float total_cost = scalars.task_cost + scalars.regularization_cost;
  events_.add_scalar("learning_rate", step, scalars.learning_rate);
  events_.add_scalar("task_cost", step, scalars.task_cost);
  events_.add_scalar("regularization_cost", step, scalars.regularization_cost);
  events_.add_scalar("total_cost", step, total_cost);
  if (const auto& scaling = scalars.scaling) {
    events_.add_scalar("scaled_total_cost", step, total_cost * std::exp2(scaling->exponent));
    events_.add_scalar("cost_scaling_exponent", step, scaling->exponent);
    events_.add_scalar("bad_grad_counter", step, static_cast<float>(scaling->skipped_steps));
  }
  if (is_enabled()) add_class_costs(events_, step, experiment_.classes, scalars);
  events_.flush();
}

void Visualizer::add_validation(std::int64_t step, const detect::Metrics& metrics,
                                std::optional<double> cost) {
  if (!is_enabled()) return;
  if (cost) events_.add_scalar("validation_cost", step, static_cast<float>(*cost));
  events_.add_scalar("mean average precision (mAP) (in %)", step,
                     static_cast<float>(100 * metrics.mean_average_precision));
  for (const detect::ClassMetrics& target : metrics.classes) {
    events_.add_scalar(fmt::format("{}_AP (in %)", target.name), step,
                       static_cast<float>(100 * target.average_precision));
  }
  events_.flush();
}

void Visualizer::add_weights(std::int64_t step, const graph::Graph& graph) {
  if (!is_enabled()) return;
  for (const graph::Layer& layer : graph.layers()) {
    for (const auto& [role, group] : kHistogramGroups) {
      if (const graph::Weight* weight = layer.find(role)) {
        events_.add_histogram(fmt::format("histogram/{}/{}", group, layer.name), step,
                              weight->values);
      }
    }
  }
  events_.flush();
}

void Visualizer::add_pictures(std::int64_t step, std::span<const Frame> frames) {
  if (!is_enabled()) return;
  const int wanted = experiment_.training.visualizer.num_images;
  for (int index = 0; index < std::min(wanted, static_cast<int>(frames.size())); ++index) {
    // Use the suffix that TensorFlow gives to image tags.
    const std::string suffix = wanted == 1 ? "image" : fmt::format("image/{}", index);
    for (const Picture& picture : draw_pictures(experiment_, frames[index])) {
      events_.add_image(fmt::format("image/{}/{}", picture.name, suffix), step, picture.size,
                        picture.png);
    }
    events_.flush();
  }
}

}  // namespace dnv2::report
