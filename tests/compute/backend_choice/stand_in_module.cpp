// A CUDA module that needs a library which the loader cannot find by itself.
#include "compute/backend_cuda/entry_point.h"

extern "C" int stand_in_cudnn_minor();

const dnv2::backend_cuda::Module* dnv2_cuda_module() {
  using dnv2::backend_cuda::Survey;
  static constexpr dnv2::backend_cuda::Module kModule{
      .survey = [] { return Survey{.cudnn = {9, stand_in_cudnn_minor()}}; }};
  return &kModule;
}
