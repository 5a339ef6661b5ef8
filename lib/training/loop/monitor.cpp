#include "training/loop/monitor.h"

#include <algorithm>

#include "base/log.h"
#include "report/epoch_table.h"
#include "report/score_table.h"
#include "report/text.h"
#include "training/setup/schedule.h"

namespace dnv2::training {
namespace {

constexpr Seconds kStepLinePeriod{5};
constexpr int kStepsPerSpeedLine = 25;

float mean_loss(const checkpoint::EpochTotals& totals) {
  return static_cast<float>(totals.loss / totals.applied_steps);
}

}  // namespace

Monitor::Monitor(const spec::Experiment& experiment, const RunShape& shape, ResultsFolder& results,
                 report::StatusLog& status)
    : experiment_(experiment),
      shape_(shape),
      status_(status),
      visualizer_(results.events(), experiment),
      report_(experiment, results, shape.epochs_done) {
  visualizer_.start_at(shape.first_step);
  if (!log::is_brief()) return;
  log::info("Follow the run in {}", results.report().string());
  log::print(report::format_epoch_headings(experiment.training.num_epochs));
}

void Monitor::epoch_started() {
  epoch_time_.lap();
  since_step_.lap();
  epoch_steps_ = 0;
}

void Monitor::step_finished(const StepPlace& place, const runtime::StepReport& report,
                            const checkpoint::Progress& progress) {
  place_ = place;
  learning_rate_ = report.learning_rate;
  timed_ += since_step_.lap();
  ++timed_steps_;
  ++epoch_steps_;

  log_step(report);
  const int frequency = experiment_.training.visualizer.scalar_logging_frequency;
  if (place.step % std::max(shape_.steps_per_epoch / frequency, 1) == 0) {
    write_scalars(report, progress.objective_weights);
  }
  progress_bar_.update(
      {.epoch = place.epoch,
       .max_epoch = experiment_.training.num_epochs,
       .epoch_fraction = place.epoch_fraction,
       .loss = mean_loss(progress.epoch),
       .images_per_second = shape_.images_per_step * epoch_steps_ / epoch_time_.elapsed().count(),
       .time_left = time_left()});
}

// Logs skipped steps. Also logs the loss and speed, unless the progress bar is showing them.
void Monitor::log_step(const runtime::StepReport& report) {
  if (!report.state.applied && shape_.scales_loss) {
    log::info("Step {} overflowed and was skipped; the loss scale is now 2^{:.4g}", place_.step,
              report.state.scale_exponent);
  } else if (!report.state.applied) {
    log::warning("Step {} was skipped: its loss or gradients are not finite", place_.step);
  }
  if (log::is_terminal()) return;

  const bool is_first = !std::exchange(has_logged_, true);
  if (is_first || since_step_line_.elapsed() >= kStepLinePeriod) {
    log::info("epoch = {:.4f}, learning_rate = {}, loss = {}, step = {} ({:.3f} sec)",
              place_.epoch - 1 + place_.epoch_fraction, report.learning_rate, report.total_cost(),
              place_.step, since_step_line_.lap().count());
  }
  if (is_first || timed_steps_ == kStepsPerSpeedLine) {
    log::info("Train Samples / sec: {:.3f}",
              shape_.images_per_step * timed_steps_ / timed_.count());
    timed_ = {};
    timed_steps_ = 0;
  }
}

void Monitor::write_scalars(const runtime::StepReport& report,
                            std::span<const PerObjective> objective_weights) {
  report::StepScalars scalars{
      .learning_rate = report.learning_rate,
      .task_cost = report.state.task_cost,
      .regularization_cost = report.state.regularization_cost,
      .mean_costs = report.costs,
      .objective_weights = {objective_weights.begin(), objective_weights.end()}};
  if (shape_.scales_loss) {
    scalars.scaling = {static_cast<float>(report.state.scale_exponent), report.state.skipped_steps};
  }
  visualizer_.add_step(place_.step, scalars);
}

void Monitor::epoch_finished(const checkpoint::Progress& progress) {
  if (epoch_steps_ == 0) {  // the run was resumed after the epoch's last step
    const double last_step = progress.epochs + 1 - 1.0 / shape_.steps_per_epoch;
    learning_rate_ = learning_rate(experiment_.training, progress.early_stopping, last_step);
  }
  epoch_ = {.epoch = progress.epochs + 1,
            .max_epoch = experiment_.training.num_epochs,
            .loss = mean_loss(progress.epoch),
            .learning_rate = learning_rate_,
            .time_taken = epoch_time_.elapsed(),
            .time_left = time_left()};
  status_.epoch_finished(epoch_);
  if (log::is_brief()) return;
  log::info("Epoch {}/{}: loss: {:.5f} learning rate: {} Time taken: {} ETA: {}", epoch_.epoch,
            epoch_.max_epoch, epoch_.loss, epoch_.learning_rate,
            report::format_duration(epoch_.time_taken), report::format_duration(epoch_.time_left));
}

void Monitor::validated(const evaluation::Evaluation& evaluation,
                        const checkpoint::Progress& progress) {
  if (!log::is_brief()) {
    log::print(report::format_epoch_heading(progress.epochs, experiment_.training.num_epochs));
    log::print(
        report::format_evaluation(evaluation.metrics, evaluation.cost, evaluation.median_time));
  }
  status_.evaluated(evaluation.metrics, evaluation.cost);
  visualizer_.add_validation(progress.steps, evaluation.metrics, evaluation.cost);
}

void Monitor::epoch_counted(const std::optional<evaluation::Evaluation>& evaluation,
                            const checkpoint::Progress& progress) {
  if (log::is_brief()) {
    log::print(report::format_epoch_row(epoch_, evaluation ? &evaluation->metrics : nullptr));
    if (progress.is_final && evaluation)
      log::print(report::format_brief_scores(evaluation->metrics));
  }
  report_.add_epoch({progress.epochs, epoch_.loss, learning_rate_}, evaluation, progress.is_final);
}

void Monitor::visualize(std::int64_t step, const graph::Graph& weights,
                        std::span<const report::Frame> frames) {
  visualizer_.add_weights(step, weights);
  visualizer_.add_pictures(step, frames);
}

Seconds Monitor::time_left() const {
  if (epoch_steps_ == 0) return {};
  const double epochs_left =
      experiment_.training.num_epochs - place_.epoch + 1 - place_.epoch_fraction;
  return epoch_time_.elapsed() / epoch_steps_ * shape_.steps_per_epoch * epochs_left;
}

}  // namespace dnv2::training
