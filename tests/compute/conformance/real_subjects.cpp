// Runs the conformance tests on the real CPU and CUDA backends.
#include "compute/backend_choice/backends.h"
#include "compute/conformance/fixture.h"

namespace dnv2::conformance {
namespace {

using device::DataType;

// A GPU rounds fp32 operands to TF32's 11 bits, and 16-bit weight gradients to fp16's.
constexpr double kTensorCoreError = 4e-3;

Subject cpu_subject(DataType type) {
  return {"cpu", type, [] {
            return backend_choice::open_backend(backend_choice::Choice::kCpu, {.threads = 2});
          }};
}

Subject cuda_subject(const char* name, DataType type, bool deterministic) {
  const device::BackendOptions options{
      .deterministic = deterministic,
      .warn = [](const std::string& message) { ADD_FAILURE() << message; }};
  return {.name = name,
          .type = type,
          .open =
              [options] {
                return backend_choice::open_backend(backend_choice::Choice::kCuda, options);
              },
          .why_absent = [] { return backend_choice::why_no_gpu(backend_choice::Choice::kCuda); },
          .convolution_error = kTensorCoreError};
}

}  // namespace

std::vector<Subject> subjects() {
  return {cpu_subject(DataType::kFloat32), cpu_subject(DataType::kBFloat16),
          cuda_subject("cuda", DataType::kFloat32, false),
          cuda_subject("cuda", DataType::kFloat16, false),
          cuda_subject("cuda_deterministic", DataType::kFloat16, true)};
}

}  // namespace dnv2::conformance
