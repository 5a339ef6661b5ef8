#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <algorithm>

#include "base/files.h"
#include "compute/backend_cpu/own_convolution.h"

namespace dnv2::backend_cpu {
namespace {

constexpr int kLeastPixelsAtOnce = 256;

// Copies the input values under one output pixel's window, in the order of a filter's weights.
void copy_patch(const device::ConvBackwardWeights& op, int pixel, float* patch) {
  const auto [size, stride, padding] = op.window;
  const device::Shape& in = op.input.shape;
  const device::Shape& out = op.output_gradient.shape;
  const int image = pixel / out.width / out.height;
  const int top = pixel / out.width % out.height * stride - padding;
  const int left = pixel % out.width * stride - padding;
  const int first = std::max(left, 0);
  const int end = std::min(left + size, in.width);
  if (end - first < size || top < 0 || top + size > in.height) {
    std::fill_n(patch, size * size * in.channels, 0.0F);
  }
  for (int y = std::max(top, 0); y < std::min(top + size, in.height); ++y) {
    const std::size_t source = (image * in.height + y) * in.width + first;
    std::copy_n(static_cast<const float*>(op.input.data) + source * in.channels,
                (end - first) * in.channels,
                patch + ((y - top) * size + first - left) * in.channels);
  }
}

}  // namespace

std::optional<OwnConvolution> plan_patches(const device::Operation& operation) {
  const auto* op = std::get_if<device::ConvBackwardWeights>(&operation);
  if (!op || op->window.size == 1 || op->input.type != device::DataType::kFloat32) {
    return std::nullopt;
  }
  const int pixels = op->output_gradient.shape.pixels();
  const std::size_t filters = op->output_gradient.shape.channels;
  const std::size_t length = op->kernel_gradient.shape.elements() / filters;
  // Copy about 1 MiB of patches per thread at a time, so that they stay in cache.
  const std::size_t fitting = omp_get_max_threads() * kMebibyte / (length * sizeof(float));
  const int at_once = std::min(pixels, std::max(static_cast<int>(fitting), kLeastPixelsAtOnce));

  const auto run = [=, op = *op](std::byte* scratch) {
    auto* copies = reinterpret_cast<float*>(scratch);
    const auto* gradient = static_cast<const float*>(op.output_gradient.data);
    for (int first = 0; first < pixels; first += at_once) {
      const int count = std::min(at_once, pixels - first);
#pragma omp parallel for
      for (int i = 0; i < count; ++i) copy_patch(op, first + i, copies + i * length);
      dnnl::error::wrap_c_api(
          dnnl_sgemm('T', 'N', filters, length, count, 1, gradient + first * filters, filters,
                     copies, length, first == 0 ? 0 : 1,
                     static_cast<float*>(op.kernel_gradient.data), length),
          "oneDNN could not multiply two matrices");
    }
  };
  return OwnConvolution{"patches",
                        op->input.type,
                        op->window,
                        op->kernel_gradient.shape,
                        at_once * length * sizeof(float),
                        run};
}

}  // namespace dnv2::backend_cpu
