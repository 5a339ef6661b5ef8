#include "compute/backend_cuda/entry_point.h"

#include <fmt/format.h>

#include "compute/backend_cuda/module/backend.h"
#include "compute/backend_cuda/module/nccl_library.h"
#include "compute/backend_cuda/module/status.h"

namespace dnv2::backend_cuda {
namespace {

// NVIDIA's libraries pack a version into decimal digits.
Version unpack_version(std::size_t packed, std::size_t major_unit, std::size_t minor_unit) {
  return {static_cast<int>(packed / major_unit),
          static_cast<int>(packed % major_unit / minor_unit)};
}

cudaError_t list_gpus(std::vector<Gpu>& gpus) {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  for (int index = 0; index < count && status == cudaSuccess; ++index) {
    cudaDeviceProp gpu{};
    status = cudaGetDeviceProperties(&gpu, index);
    gpus.push_back({gpu.name, {gpu.major, gpu.minor}, gpu.totalGlobalMem});
  }
  return status;
}

Survey survey() {
  int driver = 0;  // the driver's CUDA version, or 0 if no driver is installed
  cudaDriverGetVersion(&driver);
  Survey found{.cuda = unpack_version(CUDART_VERSION, 1000, 10),
               .oldest_capability = unpack_version(DNV2_OLDEST_ARCHITECTURE, 10, 1),
               .cudnn = unpack_version(cudnnGetVersion(), 10000, 100),
               .driver = unpack_version(driver, 1000, 10)};
  cublasGetProperty(MAJOR_VERSION, &found.cublas.major);
  cublasGetProperty(MINOR_VERSION, &found.cublas.minor);

  const cudaError_t status = list_gpus(found.gpus);
  if (status != cudaSuccess) found.gpus.clear();
  if (status == cudaErrorStubLibrary) {
    found.driver = {};
  } else if (status != cudaSuccess && status != cudaErrorNoDevice) {
    found.driver_failure =
        fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
  }
  return found;
}

Version nccl_version(FindLibrary find_library) {
  int packed = 0;
  load_nccl(find_library).get_version(&packed);
  return unpack_version(packed, 10000, 100);
}

constexpr Module kModule{survey, nccl_version, create_backend};

}  // namespace
}  // namespace dnv2::backend_cuda

const dnv2::backend_cuda::Module* dnv2_cuda_module() { return &dnv2::backend_cuda::kModule; }
