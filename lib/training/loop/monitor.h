// Tells the user how training goes: log lines, status.json, TensorBoard, report.html and the
// progress bar. It is handed plain values, and nothing that it does affects the run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/stopwatch.h"
#include "compute/runtime/learner.h"
#include "evaluation/evaluator.h"
#include "report/progress_bar.h"
#include "report/status_log.h"
#include "report/visualizer.h"
#include "training/checkpoint/checkpoint.h"
#include "training/loop/run_report.h"

namespace dnv2::training {

struct RunShape {
  std::int64_t first_step = 1;  // the events of an earlier run are void from here on
  int epochs_done = 0;
  int steps_per_epoch = 1;
  int images_per_step = 1;
  bool scales_loss = false;
};

// Where a step lies in the run.
struct StepPlace {
  std::int64_t step = 0;      // how many steps are done, this one included
  int epoch = 1;              // from 1
  double epoch_fraction = 0;  // done, with this step
};

class Monitor {
 public:
  Monitor(const spec::Experiment& experiment, const RunShape& shape, ResultsFolder& results,
          report::StatusLog& status);

  void step_finished(const StepPlace& place, const runtime::StepReport& report,
                     const checkpoint::Progress& progress);
  // With the progress from before the epoch is counted.
  void epoch_finished(const checkpoint::Progress& progress);
  void validated(const evaluation::Evaluation& evaluation, const checkpoint::Progress& progress);
  // Once the progress says whether the epoch was the last, and before it is saved.
  void epoch_counted(const std::optional<evaluation::Evaluation>& evaluation,
                     const checkpoint::Progress& progress);
  void visualize(std::int64_t step, const graph::Graph& weights,
                 std::span<const report::Frame> frames);
  // Call it before an epoch's first step, so that saving and validating do not count as training.
  void epoch_started();

 private:
  void log_step(const runtime::StepReport& report);
  void write_scalars(const runtime::StepReport& report,
                     std::span<const PerObjective> objective_weights);

  Seconds time_left() const;

  const spec::Experiment& experiment_;
  RunShape shape_;
  report::StatusLog& status_;
  report::Visualizer visualizer_;
  report::ProgressBar progress_bar_;
  RunReport report_;

  StepPlace place_;
  float learning_rate_ = 0;
  float epoch_loss_ = 0;
  bool has_logged_ = false;
  Stopwatch since_step_line_;
  // Since the last line on speed.
  Stopwatch since_step_;
  Seconds timed_{};
  int timed_steps_ = 0;
  // Of this epoch, or of what was left of it at a resume.
  Stopwatch epoch_time_;
  int epoch_steps_ = 0;
};

}  // namespace dnv2::training
