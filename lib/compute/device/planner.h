// What the host must know of a device to plan a program for it.
#pragma once

#include <cstddef>

#include "compute/device/operations.h"
#include "compute/device/work.h"

namespace dnv2::device {

// An operation's need for temporary memory. All operations share one such workspace.
struct WorkspaceNeed {
  std::size_t least = 0;  // bytes needed to run at all
  std::size_t most = 0;   // bytes needed for any algorithm that the backend would consider
};

// Answers questions about a device. It allocates and runs nothing, so the device may be absent.
class Planner {
 public:
  virtual ~Planner() = default;

  virtual bool is_gpu() const { return false; }
  // Returns the type for mixed precision, or kFloat32 if the hardware has no fast 16-bit type.
  virtual DataType narrow_type() const = 0;
  // Returns the padded channel count of the network's input, for images that have `channels`.
  virtual int image_channels(int channels) const = 0;
  // Returns the type of a dense convolution's weight gradient: fp32, or the tensors' `type`.
  virtual DataType kernel_gradient_type(const Window& /*window*/, DataType /*type*/) const {
    return DataType::kFloat32;
  }

  virtual WorkspaceNeed workspace_need(const Operation& /*operation*/) const { return {}; }
  // Returns the device memory that libraries allocate for themselves in a job of this many ranks.
  virtual std::size_t library_bytes(int /*ranks*/) const { return 0; }

  virtual Work work_of(const Operation& operation) const { return device::work_of(operation); }
};

}  // namespace dnv2::device
