// A training run for TensorBoard, under TAO's tags. docs/monitoring.md lists them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "detect/metrics/metrics.h"
#include "model/graph/graph.h"
#include "report/event_writer.h"
#include "report/pictures.h"
#include "spec/experiment.h"

namespace dnv2::report {

struct LossScaling {
  float exponent = 0;  // of 2
  std::int64_t skipped_steps = 0;
};

struct StepScalars {
  float learning_rate = 0;
  float task_cost = 0;
  float regularization_cost = 0;
  std::optional<LossScaling> scaling;
  // By class: the costs before any weighting, and the objectives' current weights.
  std::vector<PerObjective> mean_costs;
  std::vector<PerObjective> objective_weights;
};

// The caller decides when to write. Unless the spec enables the visualizer, only the totals of
// add_step() are written, and the other calls do nothing. Not thread-safe.
class Visualizer {
 public:
  // Starts a new file in `events_folder`. The experiment must outlive this.
  Visualizer(const std::filesystem::path& events_folder, const spec::Experiment& experiment);

  // See EventWriter::start_at().
  void start_at(std::int64_t step) { events_.start_at(step); }

  void add_step(std::int64_t step, const StepScalars& scalars);
  void add_validation(std::int64_t step, const detect::Metrics& metrics, double cost);
  // A histogram of each kernel, gamma and beta.
  void add_weights(std::int64_t step, const graph::Graph& graph);
  // Pictures of the first `num_images` frames.
  void add_pictures(std::int64_t step, std::span<const Frame> frames);

 private:
  bool is_enabled() const { return experiment_.training.visualizer.enabled; }

  const spec::Experiment& experiment_;
  EventWriter events_;
};

}  // namespace dnv2::report
