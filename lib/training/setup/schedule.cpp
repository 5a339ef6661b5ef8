#include "training/setup/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/log.h"

namespace dnv2::training {
namespace {

// Returns the rate's position on a log scale, from 0 at min_learning_rate to 1 at the maximum.
double height_of(const spec::SoftStartAnnealing& schedule,
                 const checkpoint::EarlyStopping& /*state*/, double epochs_done, int epochs) {
  const double fraction = epochs_done / epochs;
  if (fraction < schedule.soft_start) return fraction / schedule.soft_start;
  if (fraction > schedule.annealing) return (1 - fraction) / (1.0 - schedule.annealing);
  return 1;
}

double height_of(const spec::EarlyStoppingAnnealing& schedule,
                 const checkpoint::EarlyStopping& state, double epochs_done, int /*epochs*/) {
  if (!state.annealing_since) {
    return epochs_done < schedule.soft_start_epochs ? epochs_done / schedule.soft_start_epochs : 1;
  }
  if (schedule.annealing_epochs == 0) return 1;
  return std::max(0.0, 1 - (epochs_done - *state.annealing_since) / schedule.annealing_epochs);
}

template <typename Schedule>
double rate_of(const Schedule& schedule, const checkpoint::EarlyStopping& state, double epochs_done,
               int epochs) {
  const double lowest = schedule.min_learning_rate;
  const double height = height_of(schedule, state, epochs_done, epochs);
  return lowest * std::pow(schedule.max_learning_rate / lowest, height);
}

double rate_of(const spec::WarmUpCosine& schedule, const checkpoint::EarlyStopping& /*state*/,
               double epochs_done, int epochs) {
  const double peak = schedule.max_learning_rate;
  const double fraction = epochs_done / epochs;
  // Warm-up starts above 0, so that the first step is not wasted.
  if (fraction < schedule.warm_up) return std::lerp(peak / 100, peak, fraction / schedule.warm_up);
  const double rest = (fraction - schedule.warm_up) / (1.0 - schedule.warm_up);
  const double fallen = std::max(rest - schedule.hold, 0.0) / (1.0 - schedule.hold);
  return peak * (1 + std::cos(std::numbers::pi * fallen)) / 2;
}

}  // namespace

float learning_rate(const spec::Training& training, const checkpoint::EarlyStopping& state,
                    double epochs_done) {
  const auto rate_by = [&](const auto& schedule) {
    return static_cast<float>(rate_of(schedule, state, epochs_done, training.num_epochs));
  };
  return std::visit(rate_by, training.learning_rate);
}

std::string describe_learning_rate(const spec::Training& training,
                                   const checkpoint::Progress& progress) {
  const float rate = learning_rate(training, progress.early_stopping, progress.epochs);
  if (const auto* cosine = std::get_if<spec::WarmUpCosine>(&training.learning_rate)) {
    return fmt::format(
        "The learning rate follows the schedule of a {}-epoch run, which peaks at {:.3g} in epoch "
        "{} and later falls to 0. So epoch {} starts at {:.3g}",
        training.num_epochs, cosine->max_learning_rate,
        static_cast<int>(cosine->warm_up * training.num_epochs) + 1, progress.epochs + 1, rate);
  }
  const auto* fixed = std::get_if<spec::SoftStartAnnealing>(&training.learning_rate);
  if (!fixed) {
    return fmt::format("The learning rate is {:.3g} in epoch {}, and follows the validation cost",
                       rate, progress.epochs + 1);
  }
  return fmt::format(
      "The learning rate follows the schedule of a {}-epoch run, which holds {:.3g} from epoch "
      "{:.3g} to {:.3g} and then falls to {:.3g}. So epoch {} starts at {:.3g}",
      training.num_epochs, fixed->max_learning_rate, fixed->soft_start * training.num_epochs,
      fixed->annealing * training.num_epochs, fixed->min_learning_rate, progress.epochs + 1, rate);
}

void follow_early_stopping(const spec::Training& training, int epoch, double cost,
                           checkpoint::EarlyStopping& state) {
  const auto* schedule = std::get_if<spec::EarlyStoppingAnnealing>(&training.learning_rate);
  if (!schedule) return;
  if (!state.best_cost || cost < *state.best_cost) {
    state.best_cost = cost;
    state.best_epoch = epoch;
    return;
  }
  if (epoch - state.best_epoch < schedule->patience_epochs) return;

  if (!state.annealing_since) {
    log::info("The validation cost has not fallen since epoch {}: annealing begins",
              state.best_epoch);
    state = {.best_cost = cost, .best_epoch = epoch, .annealing_since = epoch};
  } else if (epoch - *state.annealing_since > schedule->annealing_epochs) {
    log::info("The validation cost has not fallen since epoch {}: stopping early",
              state.best_epoch);
    state.stopped = true;
  }
}

bool is_finished(const spec::Experiment& experiment, const checkpoint::Progress& progress) {
  return progress.early_stopping.stopped || progress.epochs >= experiment.training.num_epochs;
}

bool validates_after(const spec::Experiment& experiment, int epoch) {
  const int since_first = epoch - experiment.evaluation.first_validation_epoch;
  return epoch == experiment.training.num_epochs ||
         (since_first >= 0 && since_first % experiment.evaluation.validation_period == 0);
}

bool visualizes_after(const spec::Training& training, int epoch) {
  return training.visualizer.enabled &&
         epoch % training.visualizer.infrequent_logging_frequency == 0;
}

checkpoint::EpochTotals empty_totals(const spec::Experiment& experiment) {
  return {.costs = std::vector<PerObjective>(experiment.classes.size())};
}

std::vector<PerObjective> reweigh_objectives(const spec::Experiment& experiment,
                                             std::span<const PerObjective> weights,
                                             std::span<const PerObjective> cost_sums) {
  std::vector<PerObjective> next(weights.begin(), weights.end());
  const spec::AutoWeighting& rules = experiment.auto_weighting;
  if (!rules.enabled) return next;

  const auto wanted = [](double target, double cost) { return cost == 0 ? 0 : target / cost; };
  const auto bounded = [&](double weight) {
    return std::min(std::max(static_cast<float>(weight), rules.min_weight), rules.max_weight);
  };
  for (std::size_t c = 0; c < next.size(); ++c) {
    const PerObjective& target = experiment.classes[c].cost.weight_target;
    const double cov = wanted(target.cov, cost_sums[c].cov);
    const double bbox = wanted(target.bbox, cost_sums[c].bbox);
    if (cov + bbox != 0) next[c] = {bounded(cov / (cov + bbox)), bounded(bbox / (cov + bbox))};
  }
  return next;
}

}  // namespace dnv2::training
