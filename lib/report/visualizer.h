// Logs a training run to TensorBoard, under TAO's tags. docs/monitoring.md lists them.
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
  float exponent = 0;  // the loss scale is 2^exponent
  std::int64_t skipped_steps = 0;
};

struct StepScalars {
  float learning_rate = 0;
  float task_cost = 0;
  float regularization_cost = 0;
  std::optional<LossScaling> scaling;
  // The unweighted losses and the current objective weights, both indexed by class.
  std::vector<PerObjective> mean_costs;
  std::vector<PerObjective> objective_weights;
};

// Writes summaries when called, with no schedule of its own. Unless the spec enables the
// visualizer, only add_step()'s totals are written. Not thread-safe.
class Visualizer {
 public:
  // Starts a new file in `events_folder`. The experiment must outlive this.
  Visualizer(const std::filesystem::path& events_folder, const spec::Experiment& experiment);

  // Makes TensorBoard discard the events of earlier runs from this step on.
  void start_at(std::int64_t step) { events_.start_at(step); }

  void add_step(std::int64_t step, const StepScalars& scalars);
  void add_validation(std::int64_t step, const detect::Metrics& metrics,
                      std::optional<double> cost);
  // Writes a histogram of each kernel, and of each batch norm's gamma and beta.
  void add_weights(std::int64_t step, const graph::Graph& graph);
  // Writes pictures of the first `num_images` frames.
  void add_pictures(std::int64_t step, std::span<const Frame> frames);

 private:
  bool is_enabled() const { return experiment_.training.visualizer.enabled; }

  const spec::Experiment& experiment_;
  EventWriter events_;
};

}  // namespace dnv2::report
