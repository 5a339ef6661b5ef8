// Reports training progress through log lines, status.json, TensorBoard, report.html and the
// progress bar. It receives plain values, and nothing that it does affects the run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "base/stopwatch.h"
#include "compute/runtime/learner.h"
#include "evaluation/scores.h"
#include "report/progress_bar.h"
#include "report/status_log.h"
#include "report/visualizer.h"
#include "training/checkpoint/checkpoint.h"
#include "training/loop/run_report.h"

namespace dnv2::training {

struct RunShape {
  std::int64_t first_step = 1;  // TensorBoard drops earlier runs' events from this step on
  int epochs_done = 0;
  int steps_per_epoch = 1;
  int images_per_step = 1;
  bool scales_loss = false;
};

// The position of a step in the run.
struct StepPlace {
  std::int64_t step = 0;      // steps done, including this one
  int epoch = 1;              // the step's epoch, counting from 1
  double epoch_fraction = 0;  // the part of the epoch done, including this step
};

class Monitor {
 public:
  Monitor(const spec::Experiment& experiment, const RunShape& shape, ResultsFolder& results,
          report::StatusLog& status);

  void step_finished(const StepPlace& place, const runtime::StepReport& report,
                     const checkpoint::Progress& progress);
  // Logs an epoch's loss and time. Call it before `progress.epochs` is incremented.
  void epoch_finished(const checkpoint::Progress& progress);
  void validated(const evaluation::Evaluation& evaluation, const checkpoint::Progress& progress);
  // Updates report.html. Call it after `progress.is_final` is set, and before the save.
  void epoch_counted(const std::optional<evaluation::Evaluation>& evaluation,
                     const checkpoint::Progress& progress);
  void visualize(std::int64_t step, const graph::Graph& weights,
                 std::span<const report::Frame> frames);
  // Resets the timers before an epoch's first step, so that they exclude saving and validation.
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
  report::EpochSummary epoch_;  // the latest that has finished
  bool has_logged_ = false;
  Stopwatch since_step_line_;
  // These timers and this count cover the steps since the last "Train Samples / sec" line.
  Stopwatch since_step_;
  Seconds timed_{};
  int timed_steps_ = 0;
  // The time and steps of this epoch, counted from the resume if there was one.
  Stopwatch epoch_time_;
  int epoch_steps_ = 0;
};

}  // namespace dnv2::training
