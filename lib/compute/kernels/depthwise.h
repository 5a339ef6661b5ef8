// Depthwise convolutions. They are memory-bound, so a library's matrix products would not help.
#pragma once

#include <algorithm>
#include <utility>

#include "compute/device/operations.h"
#include "compute/kernels/lanes.h"
#include "compute/kernels/reduce.h"

namespace dnv2::kernels {

// The range of i in [0, count) for which first + i · step lies in [0, extent).
struct InsideSpan {
  int begin;
  int end;

  DNV2_HOST_DEVICE InsideSpan(int first, int count, int extent, int step = 1)
      : begin(divide_up(std::max(-first, 0), step)),
        end(std::min(count, divide_up(std::max(extent - first, 0), step))) {}
};

// Sums of products for `kGroups` adjacent groups of channels. A GPU thread takes one group. A CPU
// takes several, which share the index arithmetic and do not wait for each other's additions.
template <typename T, int kGroups>
struct ProductSums {
  Lanes sums[kGroups] = {};

  // `a_at` and `b_at` are the indices of the first group.
  DNV2_HOST_DEVICE void add(const void* a, std::size_t a_at, const void* b, std::size_t b_at) {
    add_each(a, a_at, b, b_at, std::make_index_sequence<kGroups>());
  }

  DNV2_HOST_DEVICE void store_to(void* array, std::size_t at) const {
    for (int i = 0; i < kGroups; ++i) store<T>(array, at + i, sums[i]);
  }

 private:
  // A loop would not be unrolled, and the sums would then live in memory.
  template <std::size_t... kIndex>
  DNV2_HOST_DEVICE void add_each(const void* a, std::size_t a_at, const void* b, std::size_t b_at,
                                 std::index_sequence<kIndex...> /*groups*/) {
    ((sums[kIndex] = sums[kIndex] + load<T>(a, a_at + kIndex) * load<T>(b, b_at + kIndex)), ...);
  }
};

template <typename T, int kGroups>
struct DepthwiseKernel {
  device::DepthwiseForward op;

  DNV2_HOST_DEVICE void operator()(int pixel, int column) const {
    const int group = column * kGroups;
    const auto [size, stride, top, left] = op.window;
    const device::Shape& shape = op.input.shape;
    const PixelPosition out = PixelPosition::of(op.output.shape, pixel);
    const PixelPosition corner{out.image, out.y * stride - top, out.x * stride - left};
    const InsideSpan rows(corner.y, size, shape.height);
    const InsideSpan columns(corner.x, size, shape.width);
    ProductSums<T, kGroups> sum;
    for (int y = rows.begin; y < rows.end; ++y) {
      const int line = corner.index_in(shape) + y * shape.width;
      for (int x = columns.begin; x < columns.end; ++x) {
        sum.add(op.input.data, group_at(shape, line + x, group), op.kernel.data,
                group_at(shape, y * size + x, group));
      }
    }
    sum.store_to(op.output.data, group_at(shape, pixel, group));
  }
};

// Computes the input gradient by gathering from the windows over a pixel, so it needs no atomics.
template <typename T, int kGroups>
struct DepthwiseDataGradientKernel {
  device::DepthwiseBackwardData op;

  // The range of outputs, along one axis, whose windows cover a given position of the padded input.
  struct Covering {
    int first;
    int last;
  };

  DNV2_HOST_DEVICE Covering covering(int position, int outputs) const {
    return {divide_up(std::max(position - op.window.size + 1, 0), op.window.stride),
            std::min(position / op.window.stride, outputs - 1)};
  }

  DNV2_HOST_DEVICE void operator()(int pixel, int column) const {
    const int group = column * kGroups;
    const auto [size, stride, top, left] = op.window;
    const device::Shape& shape = op.output_gradient.shape;
    const PixelPosition in = PixelPosition::of(op.input_gradient.shape, pixel);
    const Covering rows = covering(in.y + top, shape.height);
    const Covering columns = covering(in.x + left, shape.width);
    ProductSums<T, kGroups> sum;
    for (int y = rows.first; y <= rows.last; ++y) {
      const int line = PixelPosition{in.image, y, 0}.index_in(shape);
      const int tap = (in.y + top - y * stride) * size + in.x + left;
      for (int x = columns.first; x <= columns.last; ++x) {
        sum.add(op.output_gradient.data, group_at(shape, line + x, group), op.kernel.data,
                group_at(shape, tap - x * stride, group));
      }
    }
    sum.store_to(op.input_gradient.data, group_at(shape, pixel, group));
  }
};

// Returns the output rows per partial sum: enough to keep the table small next to the tensors.
constexpr int lines_per_partial(const device::Shape& output) {
  constexpr int kPixels = 256;
  return divide_up(kPixels, output.width);
}

// Computes partial weight gradients. Each thread sums one tap of its groups of channels.
template <typename T, int kGroups>
struct DepthwiseTapSumsKernel {
  device::DepthwiseBackwardWeights op;
  Partials sums;

  DNV2_HOST_DEVICE void operator()(int partial, int column) const {
    const auto [size, stride, top, left] = op.window;
    const device::Shape& in = op.input.shape;
    const device::Shape& out = op.output_gradient.shape;
    const int group = column * kGroups % (in.channels / kLanes);
    const int tap = column * kGroups / (in.channels / kLanes);
    const RowRange lines(partial, lines_per_partial(out), out.batch * out.height);
    const InsideSpan columns(tap % size - left, out.width, in.width, stride);
    ProductSums<T, kGroups> sum;
    for (int line = lines.begin; line < lines.end; ++line) {
      const PixelPosition start{line / out.height, line % out.height * stride - top + tap / size,
                                tap % size - left};
      if (start.y < 0 || start.y >= in.height) continue;
      for (int x = columns.begin; x < columns.end; ++x) {
        sum.add(op.input.data, group_at(in, start.index_in(in) + x * stride, group),
                op.output_gradient.data, group_at(in, line * out.width + x, group));
      }
    }
    for (int i = 0; i < kGroups * kLanes; ++i) {
      sums.at(partial, column * kGroups * kLanes + i) = sum.sums[i / kLanes].lane[i % kLanes];
    }
  }
};

inline Partials tap_sums(const device::DepthwiseBackwardWeights& op, std::byte* scratch) {
  const device::Shape& out = op.output_gradient.shape;
  return {reinterpret_cast<double*>(scratch),
          divide_up(out.batch * out.height, lines_per_partial(out)),
          static_cast<int>(op.kernel_gradient.shape.elements())};
}

// Launches Kernel<T, kGroups>{fields...} on `rows` rows of `channels` channels. `like` has the type
// of the elements, and the channels of the convolution.
template <template <typename, int> class Kernel, typename Launcher, typename... Fields>
void launch_depthwise(const Launcher& launch, const device::Tensor& like, int rows, int channels,
                      const Fields&... fields) {
  constexpr int kGroups = RunsBlocks<Launcher> ? 1 : 4;
  if (like.type == device::DataType::kFloat32 && like.shape.channels % (kGroups * kLanes) == 0) {
    return launch(Grid{rows, channels / (kGroups * kLanes)}, Kernel<float, kGroups>{fields...});
  }
  with_element_type<Launcher>(like.type, [&]<typename T>(std::type_identity<T>) {
    launch(Grid{rows, channels / kLanes}, Kernel<T, 1>{fields...});
  });
}

template <typename Launcher>
void run(const Launcher& launch, const device::DepthwiseForward& op, std::byte* /*scratch*/) {
  const device::Shape& shape = op.output.shape;
  launch_depthwise<DepthwiseKernel>(launch, op.input, shape.pixels(), shape.channels, op);
}

template <typename Launcher>
void run(const Launcher& launch, const device::DepthwiseBackwardData& op, std::byte* /*scratch*/) {
  const device::Shape& shape = op.input_gradient.shape;
  launch_depthwise<DepthwiseDataGradientKernel>(launch, op.output_gradient, shape.pixels(),
                                                shape.channels, op);
}

template <typename Launcher>
std::size_t scratch_bytes(const device::DepthwiseBackwardWeights& op) {
  return tap_sums(op, nullptr).bytes();
}

template <typename Launcher>
void run(const Launcher& launch, const device::DepthwiseBackwardWeights& op, std::byte* scratch) {
  const Partials sums = tap_sums(op, scratch);
  launch_depthwise<DepthwiseTapSumsKernel>(launch, op.input, sums.rows, sums.columns, op, sums);
  store_totals<float>(launch, sums, 1, op.kernel_gradient.data);
}

}  // namespace dnv2::kernels
