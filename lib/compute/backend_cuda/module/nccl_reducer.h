#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "compute/backend_cuda/module/nccl_library.h"
#include "compute/device/gradient_reducer.h"

namespace dnv2::backend_cuda {

std::string new_nccl_rendezvous(const Nccl& nccl);

// Returns an NCCL reducer on the thread's current GPU, once every rank has connected. It sums on
// its own stream, which events order against `queue`.
std::unique_ptr<device::GradientReducer> connect_nccl(const Nccl& nccl,
                                                      const std::string& rendezvous, int rank,
                                                      int ranks, cudaStream_t queue,
                                                      bool deterministic);

}  // namespace dnv2::backend_cuda
