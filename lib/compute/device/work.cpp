#include "compute/device/work.h"

#include <fmt/format.h>

namespace dnv2::device {
namespace {

double bytes_of(const auto&... tensors) { return (static_cast<double>(tensors.bytes()) + ...); }

std::string shape_of(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  return fmt::format("{} channels, {}x{}", shape.channels, shape.width, shape.height);
}

Work convolution(std::string_view name, const auto& window, const Tensor& input,
                 const Tensor& kernel, const Tensor& output) {
  return {name,
          fmt::format("{0}x{0}/{1}, {2} to {3}", window.size, window.stride, input.shape.channels,
                      shape_of(output)),
          2.0 * output.shape.pixels() * kernel.shape.elements(), bytes_of(input, kernel, output)};
}

Work streaming(std::string_view name, const Tensor& subject, double bytes) {
  return {.name = name, .shape = shape_of(subject), .bytes = bytes};
}

Work measure(const ConvForward& op) {
  return convolution("convolution", op.window, op.input, op.kernel, op.output);
}

Work measure(const FoldedConv& op) {
  Work work = measure(op.conv);
  work.bytes += bytes_of(op.residual);
  return work;
}

Work measure(const ConvBackwardData& op) {
  return convolution("data gradient", op.window, op.input_gradient, op.kernel, op.output_gradient);
}

Work measure(const ConvBackwardWeights& op) {
  return convolution("weight gradient", op.window, op.input, op.kernel_gradient,
                     op.output_gradient);
}

Work measure(const DepthwiseForward& op) {
  return convolution("depthwise", op.window, op.input, op.kernel, op.output);
}

Work measure(const DepthwiseBackwardData& op) {
  return convolution("depthwise data gradient", op.window, op.input_gradient, op.kernel,
                     op.output_gradient);
}

Work measure(const DepthwiseBackwardWeights& op) {
  return convolution("depthwise weight gradient", op.window, op.input, op.kernel_gradient,
                     op.output_gradient);
}

double bytes_of_slopes(const std::uint8_t* slope_bits, const Tensor& tensor) {
  return slope_bits ? tensor.shape.elements() / 8.0 : 0;
}

Work measure(const NormStatistics& op) {
  if (op.input.present()) return streaming("norm statistics", op.input, bytes_of(op.input));
  return {.name = "norm statistics", .shape = fmt::format("{} channels", op.channels)};
}

Work measure(const NormForward& op) {
  return streaming("norm", op.output,
                   bytes_of(op.main.input, op.residual.input, op.output) +
                       bytes_of_slopes(op.slope_bits, op.output));
}

// Counts one pass over the tensors for the sums, and another for the input gradients.
Work measure(const NormBackward& op) {
  const double incoming = bytes_of(op.output_gradient, op.second_output_gradient) +
                          bytes_of_slopes(op.slope_bits, op.main.input);
  const double inputs = bytes_of(op.main.input, op.shortcut.input);
  const double results = bytes_of(op.main.input_gradient, op.shortcut.input_gradient);
  double bytes = incoming + inputs + bytes_of(op.residual_gradient);
  if (results > 0) {
    bytes += inputs + results +
             (op.residual_gradient.present() ? bytes_of(op.residual_gradient) : incoming);
  }
  return streaming("norm gradient", op.main.input, bytes);
}

Work measure(const PoolForward& op) {
  const double winners = op.winners ? op.output.shape.elements() : 0;
  return streaming("pool", op.input, bytes_of(op.input, op.output) + winners);
}

Work measure(const PoolBackward& op) {
  const double winners = op.winners ? op.output_gradient.shape.elements() : 0;
  return streaming("pool gradient", op.input_gradient,
                   bytes_of(op.input_gradient, op.output_gradient) + winners);
}

Work measure(const ShiftPixels& op) {
  return streaming("padding", op.input, bytes_of(op.input, op.output));
}

Work measure(const UpsampleForward& op) {
  return streaming("upsampling", op.output, bytes_of(op.input, op.output));
}

Work measure(const UpsampleBackward& op) {
  return streaming("upsampling gradient", op.output_gradient,
                   bytes_of(op.output_gradient, op.input_gradient));
}

Work measure(const CopyChannels& op) {
  return streaming("concatenation", op.output,
                   2.0 * op.output.shape.pixels() * op.count * size_of(op.output.type));
}

Work measure(const SumImages& op) {
  return streaming("image sums", op.input, bytes_of(op.input, op.weights));
}

Work measure(const ScaleImages& op) {
  return streaming("gate", op.output, bytes_of(op.input, op.output));
}

Work measure(const DropImages& op) {
  return streaming("drop", op.input, bytes_of(op.input, op.output));
}

Work measure(const Convert& op) {
  return streaming("conversion", op.input, bytes_of(op.input, op.output));
}

// Counts Widen's memory traffic as if it converted every group of values, which is an upper bound.
Work measure(const Widen& op) {
  const std::size_t per_group = 1 + kChannelGroup * (size_of(op.narrow_type) + sizeof(float));
  return {.name = "widening", .bytes = 1.0 * op.group_count * per_group};
}

Work measure(const FillNoise& op) { return streaming("noise", op.output, bytes_of(op.output)); }

Work measure(const Quantize& op) {
  const double extremes = op.staged_range ? bytes_of(op.input) : 0;
  return streaming("quantisation", op.input, extremes + bytes_of(op.input, op.output));
}

Work measure(const QuantizeWeights& op) {
  return streaming("kernel quantisation", op.input, bytes_of(op.input, op.input, op.output));
}

Work sharing(const RankTable& table) {
  return {.name = "range sharing", .bytes = (table.ranks + 1.0) * table.count * sizeof(float)};
}

Work measure(const OfferValues& op) { return sharing(op.table); }

Work measure(const TakeMaxima& op) { return sharing(op.table); }

Work measure(const Warp& op) {
  const double stored = 1.0 * op.output.shape.pixels() * op.channels;
  return streaming("augmentation", op.output, stored + bytes_of(op.output));
}

Work measure(const Assign& op) {
  return streaming("assignment", op.logits,
                   1.0 * op.logits.shape.pixels() * op.classes * sizeof(CellTarget));
}

Work measure(const Loss& op) {
  const double targets = 1.0 * op.coverage.shape.pixels() * op.classes * sizeof(CellTarget);
  return streaming("loss", op.coverage, targets + 2 * bytes_of(op.coverage, op.boxes));
}

Work measure(const QualityLoss& op) { return measure(op.loss); }

Work measure(const Carry& op) {
  return {.name = "accumulation", .bytes = 4.0 * op.group_count * kChannelGroup * sizeof(float)};
}

Work measure(const Probe& op) {
  return {.name = "overflow check", .bytes = 1.0 * op.statistics.count * sizeof(float)};
}

Work measure(const Update& op) {
  // The overflow check reads two arrays; Adam reads four and writes three.
  const std::size_t per_weight =
      9 * sizeof(float) + (op.narrow_weights ? size_of(op.narrow_type) : 0);
  return {.name = "update", .bytes = 1.0 * op.group_count * kChannelGroup * per_weight};
}

// Counts a product with each matrix at the start and at the end, and 18 square ones between.
Work measure(const Orthogonalize& op) {
  const double side = op.runs.front().shorter_side();
  Work work{.name = "orthogonalisation", .shape = fmt::format("side {}", side)};
  for (const MatrixRun& run : op.runs) {
    const double values = 1.0 * run.rows * run.columns;
    work.flops += 2 * run.count * side * (2 * values + 18 * side * side);
    work.bytes += sizeof(float) * run.count * (3 * values + 3 * 18 * side * side);
  }
  return work;
}

Work measure(const FinishUpdate& op) {
  return {.name = "update", .bytes = 5.0 * op.update.group_count * kChannelGroup * sizeof(float)};
}

}  // namespace

Work work_of(const Operation& operation) {
  return std::visit([](const auto& op) { return measure(op); }, operation);
}

}  // namespace dnv2::device
