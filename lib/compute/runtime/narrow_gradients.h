// The weight gradients that a backend writes in 16 bits, until they are widened to fp32.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compute/runtime/buckets.h"
#include "compute/runtime/network.h"

namespace dnv2::runtime {

// They lie in a buffer that is laid out like the network's weights. If there are none, as in fp32
// and on the CPU, it takes no memory.
class NarrowGradients {
 public:
  explicit NarrowGradients(const Network& network);

  // Where the convolution's weight gradient goes, unless it goes straight to the fp32 gradients.
  std::optional<device::Tensor> kernel_gradient_of(const ConvNode& node) const;

  // Widens all those in the range into `gradients`, if the range has any.
  std::optional<device::Widen> widening_of(const GradientRange& range, float* gradients) const;

 private:
  bool is_narrow(const ConvNode& node) const;
  void* address_of(std::size_t offset) const;

  const Network& network_;
  std::vector<GradientRange> kernels_;
  device::Buffer values_;
  std::optional<DeviceArray<std::uint8_t>> is_narrow_;  // for each group of channels
};

}  // namespace dnv2::runtime
