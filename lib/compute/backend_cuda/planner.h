// Predicts the CUDA backend's memory and work. It needs neither a GPU nor NVIDIA's libraries.
#pragma once

#include <cstddef>

#include "compute/backend_cuda/convolution.h"
#include "compute/device/planner.h"

namespace dnv2::backend_cuda {

// Returns the most workspace that a cuDNN engine may use for this pass, if memory allows.
std::size_t workspace_cap(const Convolution& convolution);

class GpuPlanner final : public device::Planner {
 public:
  explicit GpuPlanner(bool deterministic = false) : deterministic_(deterministic) {}

  bool is_gpu() const override { return true; }
  device::DataType narrow_type() const override { return device::DataType::kFloat16; }
  int image_channels(int channels) const override;
  device::DataType kernel_gradient_type(const Window& window, device::DataType type) const override;

  device::WorkspaceNeed workspace_need(const device::Operation& operation) const override;
  std::size_t library_bytes(int ranks) const override;

  device::Work work_of(const device::Operation& operation) const override;

 private:
  bool deterministic_;
};

}  // namespace dnv2::backend_cuda
