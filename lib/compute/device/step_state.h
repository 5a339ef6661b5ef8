// The scalars of training that live on the device, so that a step never waits for the host.
#pragma once

#include <cstdint>

namespace dnv2::device {

// The loss is multiplied by 2^exponent. The defaults leave it unscaled.
struct LossScaling {
  double initial_exponent = 0;
  double increment = 0;  // after every `growth_interval` good steps in a row
  int growth_interval = 1;
  double decrement = 0;  // after gradients overflow, though not below 0
};

struct StepState {
  double scale_exponent = 0;
  std::int64_t updates = 0;  // Adam's counter
  std::int64_t skipped_steps = 0;
  int good_steps = 0;  // since the scale last changed
  // Skipped steps in a row that a lower scale cannot cure: the forward pass was not finite, or the
  // scale was already as low as it goes.
  int hopeless_steps = 0;

  // Of the latest step.
  float task_cost = 0;
  float regularization_cost = 0;  // before the update
  bool applied = false;
};

}  // namespace dnv2::device
