// What an operation must do at the least, for judging its speed.
#pragma once

#include <string>
#include <string_view>

#include "compute/device/operations.h"

namespace dnv2::device {

struct Work {
  std::string_view name;
  std::string shape;  // such as "3x3/2, 64 to 128 channels, 156x48"
  double flops = 0;   // of a direct convolution, however the backend computes it
  double bytes = 0;   // read and written, each tensor once for each pass over it
  int launches = 1;   // of kernels; a library's convolution counts as one
};

// Of the operation's own tensors. Planner::work_of() adds what a device's way of running it costs.
Work work_of(const Operation& operation);

}  // namespace dnv2::device
