// What the CUDA backend would ask of a GPU. It needs neither a GPU nor NVIDIA's libraries.
#pragma once

#include <cstddef>

#include "compute/backend_cuda/convolution.h"
#include "compute/device/planner.h"

namespace dnv2::backend_cuda {

// The most workspace that an engine may take for this pass, where memory allows.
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
