// Descriptions of GPUs, so that cuDNN can plan for them on a machine that has none.
#pragma once

#include <fmt/format.h>

#include <ostream>
#include <string>

namespace dnv2::test {

struct GpuModel {
  const char* name;
  int sm_version;
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_kib_per_block;
  int l2_mib;
};

inline void PrintTo(const GpuModel& gpu, std::ostream* out) { *out << "sm_" << gpu.sm_version; }

inline constexpr GpuModel kV100{"V100", 70, 80, 2048, 32, 96, 6};
inline constexpr GpuModel kT4{"T4", 75, 40, 1024, 16, 64, 4};
inline constexpr GpuModel kA100{"A100", 80, 108, 2048, 32, 163, 40};
inline constexpr GpuModel kH100{"H100", 90, 132, 2048, 32, 227, 50};
inline constexpr GpuModel kRtx5090{"RTX 5090", 120, 170, 1536, 24, 99, 96};

// Returns a GPU's properties in the form that cuDNN serialises those of a real GPU.
inline std::string cudnn_properties_of(const GpuModel& gpu) {
  return fmt::format(
      R"({{"deviceName": "{}", "deviceVer": {}, "multiProcessorCount": {}, "maxThreadsPerSM": {},
           "maxCtasPerSM": {}, "maxSharedMemoryPerBlockOptin": {},
           "reservedSharedMemoryPerBlock": {}, "l2CacheSize": {}, "maxSharedMemoryPerBlock": 49152,
           "warpSize": 32, "maxThreadsPerBlock": 1024, "maxBlockSize": [1024, 1024, 64],
           "maxGridSize": [2147483647, 65535, 65535], "regsPerBlock": 65536,
           "maxRegistersPerSM": 65536, "supportCoopLaunch": 1, "totalGlobalMem": 17179869184,
           "smClockRateKHz": 1500000, "memClockRateKHz": 2500000, "cudaDeviceId": 0,
           "pciDeviceId": 0, "isTccDriver": 0, "driverVer": 13000}})",
      gpu.name, gpu.sm_version * 10, gpu.multiprocessors, gpu.threads_per_multiprocessor,
      gpu.blocks_per_multiprocessor, gpu.shared_kib_per_block << 10, gpu.sm_version < 80 ? 0 : 1024,
      gpu.l2_mib << 20);
}

}  // namespace dnv2::test
