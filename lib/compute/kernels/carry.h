#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/update.h"

namespace dnv2::kernels {

struct CarryKernel {
  device::Carry op;

  DNV2_HOST_DEVICE void operator()(int row, int column) const {
    const int group = row * kGroupsPerRow + column;
    if (group >= op.group_count) return;
    store<float>(op.to, group, load<float>(op.to, group) + load<float>(op.from, group));
    store<float>(op.from, group, Lanes{});
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::Carry& op, std::byte* /*scratch*/) {
  launch(Grid{divide_up(op.group_count, kGroupsPerRow), kGroupsPerRow}, CarryKernel{op});
}

}  // namespace dnv2::kernels
