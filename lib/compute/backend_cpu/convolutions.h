#pragma once

#include <memory>
#include <string>

#include "compute/device/backend.h"

namespace dnv2::backend_cpu {

// oneDNN's convolutions. Activations stay NHWC; each kernel is reordered, in the workspace, to and
// from the blocked layout that oneDNN picks for it.
class Convolutions {
 public:
  explicit Convolutions(device::Workspace& workspace);
  ~Convolutions();

  device::PreparedOperation prepare(const device::ConvForward& op);
  device::PreparedOperation prepare(const device::FoldedConv& op);
  device::PreparedOperation prepare(const device::ConvBackwardData& op);
  device::PreparedOperation prepare(const device::ConvBackwardWeights& op);

  // Returns oneDNN's version and instruction set, such as "oneDNN 3.13.0, AVX-512".
  static std::string description();
  // Returns whether the CPU has bf16 dot products. Emulated ones are slower than fp32.
  static bool has_fast_bfloat16();
  static bool has_avx512();
  static bool has_amx();

 private:
  struct Context;
  std::unique_ptr<Context> context_;
};

}  // namespace dnv2::backend_cpu
