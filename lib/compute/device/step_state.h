// The scalars of training that live on the device, so that a step never waits for the host.
#pragma once

#include <cstdint>

namespace dnv2::device {

// The loss is multiplied by 2^exponent. The defaults leave it unscaled.
struct LossScaling {
  double initial_exponent = 0;
  double increment = 0;  // added to the exponent after `growth_interval` good steps in a row
  int growth_interval = 1;
  double decrement = 0;  // subtracted from the exponent on overflow, but not below 0
};

struct StepState {
  double scale_exponent = 0;
  std::int64_t updates = 0;  // number of updates applied; Adam's step counter
  std::int64_t skipped_steps = 0;
  int good_steps = 0;  // updates applied in a row since the scale last changed
  // The number of consecutive skipped steps that a lower loss scale cannot fix: the forward pass
  // was not finite, or the scale was already at its minimum.
  int unrecoverable_steps = 0;

  // The results of the latest step.
  float task_cost = 0;
  float regularization_cost = 0;  // regularisation cost of the weights before the update
  bool applied = false;
};

}  // namespace dnv2::device
