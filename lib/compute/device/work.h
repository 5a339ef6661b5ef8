// The minimum arithmetic and memory traffic of an operation, for judging its measured speed.
#pragma once

#include <string>
#include <string_view>

#include "compute/device/operations.h"

namespace dnv2::device {

struct Work {
  std::string_view name;
  std::string shape;  // the sizes as text, such as "3x3/2, 64 to 128 channels, 156x48"
  double flops = 0;   // arithmetic of a direct convolution, whatever algorithm is used
  double bytes = 0;   // bytes read and written; a tensor counts once per pass over it
  int launches = 1;   // kernel launches; a library's convolution counts as one
};

// Returns the work on the operation's own tensors. Planner::work_of() adds a device's overhead.
Work work_of(const Operation& operation);

}  // namespace dnv2::device
