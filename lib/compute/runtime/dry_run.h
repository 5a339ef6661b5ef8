#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "compute/device/backend.h"

namespace dnv2::runtime {

// A backend that only records allocations and operations. Networks and programs can be built on it
// to find out what they would need, but they cannot be run.
class DryRun final : public device::Backend {
 public:
  // `planner` describes the device to imitate, and must outlive the dry run.
  explicit DryRun(const device::Planner& planner) : planner_(planner) {}

  // device_bytes() and host_bytes() total all allocations so far, not counting the workspace.
  std::size_t device_bytes() const { return device_bytes_; }
  std::size_t host_bytes() const { return host_bytes_; }
  device::WorkspaceNeed workspace() const { return workspace_; }
  const std::vector<device::Operation>& operations() const { return operations_; }

  std::string description() const override { return "a dry run"; }
  device::DataType narrow_type() const override { return planner_.narrow_type(); }
  int image_channels(int channels) const override { return planner_.image_channels(channels); }
  device::DataType kernel_gradient_type(const Window& window,
                                        device::DataType type) const override {
    return planner_.kernel_gradient_type(window, type);
  }

  device::Work work_of(const device::Operation& operation) const override {
    return planner_.work_of(operation);
  }

  device::Buffer allocate(std::size_t bytes) override {
    return count_allocation(bytes, device_bytes_);
  }
  device::Buffer allocate_host(std::size_t bytes) override {
    return count_allocation(bytes, host_bytes_);
  }
  void upload(void* /*destination*/, const void* /*source*/, std::size_t /*bytes*/) override {}
  void download(void* /*destination*/, const void* /*source*/, std::size_t /*bytes*/) override {}

  device::Feed prepare_feed(void* destination, std::size_t most_bytes) override {
    if (planner_.is_gpu()) device_bytes_ += most_bytes;
    return Backend::prepare_feed(destination, most_bytes);
  }

  device::PreparedOperation prepare(const device::Operation& operation) override {
    const device::WorkspaceNeed need = planner_.workspace_need(operation);
    workspace_ = {std::max(workspace_.least, need.least), std::max(workspace_.most, need.most)};
    operations_.push_back(operation);
    return [] {};
  }

  device::Fence fence() override {
    return [] {};
  }

 private:
  // Counts an allocation. The address is never read, but must not be null, which means "absent".
  device::Buffer count_allocation(std::size_t bytes, std::size_t& total) {
    total += bytes;
    return {this, bytes, [](void* /*data*/) {}};
  }

  const device::Planner& planner_;
  std::size_t device_bytes_ = 0;
  std::size_t host_bytes_ = 0;
  device::WorkspaceNeed workspace_;
  std::vector<device::Operation> operations_;
};

}  // namespace dnv2::runtime
