// What the host must know of a device to plan a program for it.
#pragma once

#include <cstddef>

#include "compute/device/operations.h"
#include "compute/device/work.h"

namespace dnv2::device {

// Temporary memory. All operations share one such block.
struct WorkspaceNeed {
  std::size_t least = 0;  // to run at all
  std::size_t most = 0;   // to run with any algorithm that the backend would consider
};

// It takes no memory and runs nothing, so the device need not be there.
class Planner {
 public:
  virtual ~Planner() = default;

  virtual bool is_gpu() const { return false; }
  // What mixed precision computes in; kFloat32 if the hardware has no fast 16-bit type.
  virtual DataType narrow_type() const = 0;
  // How many channels the first convolution wants, for images that have `channels`.
  virtual int image_channels(int channels) const = 0;
  // What a dense convolution on tensors of `type` writes its weight gradient in: fp32 or `type`.
  virtual DataType kernel_gradient_type(const Window& /*window*/, DataType /*type*/) const {
    return DataType::kFloat32;
  }

  virtual WorkspaceNeed workspace_need(const Operation& /*operation*/) const { return {}; }
  // The device memory that libraries take for themselves once a job of this many ranks runs.
  virtual std::size_t library_bytes(int /*ranks*/) const { return 0; }

  virtual Work work_of(const Operation& operation) const { return device::work_of(operation); }
};

}  // namespace dnv2::device
