#include "training/loop/divergence.h"

#include <cmath>

#include "base/error.h"

namespace dnv2::training {
namespace {

constexpr int kMostUnrecoverableSteps = 10;
// A new network's loss is near 1. None recovers from a loss this high, though it may stay finite.
constexpr float kExplodedCost = 1e12F;

std::string likely_cause(const spec::Experiment& experiment, device::DataType precision,
                         const runtime::StepReport& report) {
  const auto location = [&](std::string_view field) {
    return experiment.source.locate(field).text();
  };
  const std::string_view in_fp32 = experiment.model.trains_in_float16
                                       ? "train with backend_floatx: FLOAT32 and without --use_amp"
                                       : "train without --use_amp";
  if (report.state.updates == 0 && !experiment.model.pretrained_model_file.empty()) {
    return fmt::format(
        "No update was ever applied, so the pretrained weights ({}) overflow as they are; check "
        "that file{}",
        location("model_config.pretrained_model_file"),
        precision == device::DataType::kFloat16 ? fmt::format(", or {}", in_fp32) : "");
  }

  const bool is_modern = experiment.recipe == spec::Recipe::kModern;
  const std::string rate_field =
      is_modern ? fmt::format("peak_learning_rate ({})", location("extensions.peak_learning_rate"))
                : fmt::format("max_learning_rate ({})", location("training_config.learning_rate"));
  const bool has_muon = experiment.training.update.muon_momentum > 0;
  // These are ten times the usual peaks of Muon, and of TAO's recipe.
  if (report.learning_rate >= (has_muon ? 5e-2F : 5e-3F)) {
    return fmt::format(
        "The learning rate, now {:g}, is probably too high; lower {}, for which {} is usual",
        report.learning_rate, rate_field, is_modern ? "1e-3 to 5e-3" : "5e-4");
  }
  if (precision == device::DataType::kFloat16) {
    return fmt::format(
        "Activations probably outgrew fp16; set use_batch_norm: true and freeze_bn: false, or {}",
        in_fp32);
  }
  if (!experiment.model.use_batch_norm || experiment.model.freeze_bn) {
    return fmt::format(
        "Without a live batch norm, activations can grow without bound; set use_batch_norm: true "
        "and freeze_bn: false, or lower {}",
        rate_field);
  }
  return fmt::format("Lower {}, and check objective_set.bbox.scale ({})", rate_field,
                     location("model_config.objective_set.bbox.scale"));
}

}  // namespace

void check_for_divergence(const spec::Experiment& experiment, device::DataType precision,
                          const runtime::StepReport& report) {
  const std::int64_t step = report.state.updates + report.state.skipped_steps;
  if (report.state.applied && report.state.task_cost > kExplodedCost) {
    throw InputError("the loss has exploded, to {:.3g} in step {}. {}", report.state.task_cost,
                     step, likely_cause(experiment, precision, report));
  }
  if (report.state.unrecoverable_steps < kMostUnrecoverableSteps) return;
  throw InputError(
      "the {} not been finite for {} steps in a row, up to step {}. {}",
      std::isfinite(report.state.task_cost) ? "gradients or statistics have" : "loss has",
      report.state.unrecoverable_steps, step, likely_cause(experiment, precision, report));
}

}  // namespace dnv2::training
