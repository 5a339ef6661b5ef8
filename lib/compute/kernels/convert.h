#pragma once

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

template <typename From, typename To>
struct ConvertKernel {
  device::Convert op;

  DNV2_HOST_DEVICE void operator()(int pixel, int group) const {
    const std::size_t at = group_at(op.input.shape, pixel, group);
    store<To>(op.output.data, at, load<From>(op.input.data, at));
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::Convert& op, std::byte* /*scratch*/) {
  const bool widens = op.output.type == device::DataType::kFloat32;
  const device::DataType other = widens ? op.input.type : op.output.type;
  with_element_type<Launcher>(other, [&]<typename T>(std::type_identity<T>) {
    if (widens) {
      launch(group_grid(op.input.shape), ConvertKernel<T, float>{op});
    } else {
      launch(group_grid(op.input.shape), ConvertKernel<float, T>{op});
    }
  });
}

template <typename Narrow>
struct WidenKernel {
  device::Widen op;

  DNV2_HOST_DEVICE void operator()(int group, int /*column*/) const {
    if (op.is_chosen[group]) store<float>(op.wide, group, load<Narrow>(op.narrow, group));
  }
};

template <typename Launcher>
void run(const Launcher& launch, const device::Widen& op, std::byte* /*scratch*/) {
  with_element_type<Launcher>(op.narrow_type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{op.group_count, 1}, WidenKernel<T>{op});
  });
}

}  // namespace dnv2::kernels
