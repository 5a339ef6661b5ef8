#pragma once

#include <memory>

#include "compute/device/backend.h"
#include "distributed/comm/ranks.h"

namespace dnv2::comm {

// The reducer for this backend's memory: the backend's own (NCCL), or else MPI. Its sums enter the
// ranks' record, and it has passed a probe, which is a short sum with a known result.
// It is null for a single rank, and must outlive neither argument.
std::unique_ptr<device::GradientReducer> connect_reducer(Ranks& ranks, device::Backend& backend);

}  // namespace dnv2::comm
