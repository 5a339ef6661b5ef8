#include "training/setup/step_settings.h"

#include "base/log.h"
#include "detect/targets/image_targets.h"
#include "model/backbones/pyramid.h"

namespace dnv2::training {

Options with_precision_of(const spec::Experiment& experiment, Options options) {
  if (experiment.model.trains_in_float16 && !options.use_amp) {
    log::info("training_precision is FLOAT16, which turns on --use_amp");
    options.use_amp = true;
  }
  return options;
}

device::DataType choose_precision(const device::Backend& backend, bool use_amp) {
  if (!use_amp) return device::DataType::kFloat32;
  if (backend.narrow_type() == device::DataType::kFloat32) {
    log::warning("--use_amp: this CPU has no bf16 instructions, so it computes in fp32");
  }
  return backend.narrow_type();
}

device::LossScaling loss_scaling(const spec::CostScaling& cost_scaling, bool use_amp) {
  if (cost_scaling.enabled) {
    return {.initial_exponent = cost_scaling.initial_exponent,
            .increment = cost_scaling.increment,
            .decrement = cost_scaling.decrement};
  }
  if (!use_amp) return {};
  return {.initial_exponent = 15, .increment = 1, .growth_interval = 2000, .decrement = 1};
}

runtime::StepSettings step_settings(const spec::Experiment& experiment, bool use_amp) {
  const spec::Training& training = experiment.training;
  const auto rate_of = [rates = training.layer_rates](const graph::Layer& layer) {
    if (layer.is_head()) return rates.heads;
    return backbones::is_in_pyramid(layer) ? rates.pyramid : rates.backbone;
  };
  return {training.loss,
          {training.adam, training.regularizer, loss_scaling(training.cost_scaling, use_amp),
           training.update, rate_of},
          training.accumulate_steps,
          detect::geometry_of(experiment)};
}

}  // namespace dnv2::training
