#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "compute/backend_cuda/module/nccl_library.h"
#include "compute/device/gradient_reducer.h"

namespace dnv2::backend_cuda {

std::string new_nccl_rendezvous(const Nccl& nccl);

// Sums on a stream of its own, ordered against `queue` by events. It uses the thread's current GPU,
// and returns once every rank has connected.
std::unique_ptr<device::GradientReducer> connect_nccl(const Nccl& nccl,
                                                      const std::string& rendezvous, int rank,
                                                      int ranks, cudaStream_t queue,
                                                      bool deterministic);

}  // namespace dnv2::backend_cuda
