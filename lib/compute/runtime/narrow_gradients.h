// The weight gradients that a backend writes in 16 bits, until they are widened to fp32.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compute/runtime/buckets.h"
#include "compute/runtime/network.h"

namespace dnv2::runtime {

// Holds 16-bit weight gradients in a buffer with the layout of the network's weights. It takes no
// memory if there are none, as in fp32 and on the CPU.
class NarrowGradients {
 public:
  explicit NarrowGradients(const Network& network);

  // Returns the convolution's 16-bit gradient tensor, or nullopt if it writes fp32 directly.
  std::optional<device::Tensor> kernel_gradient_of(const ConvNode& node) const;

  // Returns the operation that converts the range's 16-bit gradients into `gradients`, if any.
  std::optional<device::Widen> widening_of(const GradientRange& range, float* gradients) const;

 private:
  bool is_narrow(const ConvNode& node) const;
  void* address_of(std::size_t offset) const;

  const Network& network_;
  std::vector<GradientRange> kernels_;
  device::Buffer values_;
  // A flag for each group of weights, set if its gradient is written in 16 bits.
  std::optional<DeviceArray<std::uint8_t>> is_narrow_;
};

}  // namespace dnv2::runtime
