#include "compute/conformance/reference_convolution.h"

namespace dnv2::conformance {

ConvolutionCase::ConvolutionCase(Random& random, device::DataType type, device::Shape input_shape,
                                 int filters, Window window)
    : input(random_values(random, input_shape, type)),
      kernel(
          random_values(random, {filters, window.size, window.size, input_shape.channels}, type)),
      output_gradient(random_values(random,
                                    {input_shape.batch, window.output_extent(input_shape.height),
                                     window.output_extent(input_shape.width), filters},
                                    type)),
      output(output_gradient.shape),
      input_gradient(input.shape),
      kernel_gradient(kernel.shape) {
  for_each_element(output.shape, [&](int image, int y, int x, int filter) {
    const double gradient = output_gradient.at(image, y, x, filter);
    double& sum = output.at(image, y, x, filter);
    for (int row = 0; row < window.size; ++row) {
      for (int column = 0; column < window.size; ++column) {
        const int input_y = y * window.stride + row - window.padding;
        const int input_x = x * window.stride + column - window.padding;
        if (!input.contains(input_y, input_x)) continue;
        const std::size_t pixel = input.index(image, input_y, input_x, 0);
        const std::size_t tap = kernel.index(filter, row, column, 0);
        for (int channel = 0; channel < input_shape.channels; ++channel) {
          sum += input.data[pixel + channel] * kernel.data[tap + channel];
          input_gradient.data[pixel + channel] += gradient * kernel.data[tap + channel];
          kernel_gradient.data[tap + channel] += gradient * input.data[pixel + channel];
        }
      }
    }
  });
}

}  // namespace dnv2::conformance
