// Lets the real cuDNN plan without a GPU, and reads back what a plan was built to compute.
// The module's calls on descriptors are intercepted. Where they pass a handle, cuDNN is given the
// properties of an A100 or an H100 instead.
#pragma once

#include <cudnn.h>

#include <cstddef>

#include "compute/backend_cuda/lowering.h"

namespace dnv2::stand_in {

// The work that one call of cudnnBackendExecute() asks for.
struct Execution {
  backend_cuda::BoundConvolution bound;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  int rank = 0;  // the engine's position in the heuristics' list
  bool has_narrow_sums = false;
};

Execution execution_of(cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t variant_pack);

}  // namespace dnv2::stand_in
