#pragma once

#include <memory>

#include "compute/device/backend.h"
#include "distributed/comm/ranks.h"

namespace dnv2::comm {

// Returns a gradient reducer: the backend's own (NCCL) if it has one, or else MPI; null for a
// single rank. It has passed a probe, a test sum with a known result, and it records each sum for
// the watchdog. It must not outlive either argument.
std::unique_ptr<device::GradientReducer> connect_reducer(Ranks& ranks, device::Backend& backend);

}  // namespace dnv2::comm
