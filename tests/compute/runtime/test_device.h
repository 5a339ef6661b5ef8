// The device that whole steps are tested on: the CPU, unless DETECTNET_V2_TEST_DEVICE is "cuda".
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "compute/backend_choice/backends.h"
#include "compute/runtime/narrow_backend.h"

namespace dnv2::test {

inline bool has_variable(const char* name, std::string_view value) {
  const char* found = std::getenv(name);
  return found && found == value;
}

inline bool tests_on_gpu() { return has_variable("DETECTNET_V2_TEST_DEVICE", "cuda"); }

// Opens the test device, or emulates `precision` on the CPU if the device lacks it. Any warning
// from the backend, such as a failure to record a CUDA graph, fails the test.
inline std::unique_ptr<device::Backend> open_test_device(device::DataType precision,
                                                         device::BackendOptions options = {
                                                             .threads = 2, .deterministic = true}) {
  options.warn = [](const std::string& message) { ADD_FAILURE() << message; };
  auto backend = backend_choice::open_backend(
      tests_on_gpu() ? backend_choice::Choice::kCuda : backend_choice::Choice::kCpu, options);
  if (precision == device::DataType::kFloat32 || precision == backend->narrow_type())
    return backend;
  return std::make_unique<NarrowBackend>(precision);
}

// Returns the relative error of one rounding to `precision` on the test device.
inline double rounding_of(device::DataType precision) {
  if (precision == device::DataType::kBFloat16) return 0x1p-8;
  // A GPU's fp32 convolutions round their inputs to TF32, which has fp16's ten bits.
  const bool uses_tf32 = tests_on_gpu() && !has_variable("NVIDIA_TF32_OVERRIDE", "0");
  return uses_tf32 || precision == device::DataType::kFloat16 ? 0x1p-11 : 0x1p-24;
}

inline auto every_precision() {
  return testing::Values(device::DataType::kFloat32, device::DataType::kFloat16,
                         device::DataType::kBFloat16);
}

inline std::string name_of_precision(const testing::TestParamInfo<device::DataType>& test) {
  return std::string(device::name_of(test.param));
}

}  // namespace dnv2::test
