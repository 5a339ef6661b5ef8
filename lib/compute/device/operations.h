// The operations that a backend offers, as plain descriptions.
//
// Every pointer is device memory. Outputs are overwritten whole, never added to, and do not overlap
// inputs. Tensors of one operation share a type unless a comment says otherwise, arithmetic is at
// least fp32, and channel counts are multiples of kChannelGroup, apart from the image's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "base/geometry.h"
#include "base/network_terms.h"
#include "compute/device/batch_layout.h"
#include "compute/device/step_state.h"
#include "compute/device/tensor.h"

namespace dnv2::device {

// A convolution has no bias: the NormForward after it adds that.
struct ConvForward {
  Window window;
  Tensor input;
  Tensor kernel;
  Tensor output;  // may be fp32 for 16-bit inputs if the window is pointwise
};

struct ConvBackwardData {
  Window window;
  Tensor output_gradient;
  Tensor kernel;
  Tensor input_gradient;
};

struct ConvBackwardWeights {
  Window window;
  Tensor input;
  Tensor output_gradient;
  Tensor kernel_gradient;  // of the type that Planner::kernel_gradient_type() gives
};

// The window starts `top` rows above the input and `left` columns before it, and goes on for as
// long as the output does. Outside the input it reads zeros.
struct DepthwiseWindow {
  int size = 1;
  int stride = 1;
  int top = 0;
  int left = 0;
};

// Convolves each channel with a filter of its own. The kernel is {1, size, size, channels}.
struct DepthwiseForward {
  DepthwiseWindow window;
  Tensor input;
  Tensor kernel;
  Tensor output;
};

struct DepthwiseBackwardData {
  DepthwiseWindow window;
  Tensor output_gradient;
  Tensor kernel;
  Tensor input_gradient;
};

struct DepthwiseBackwardWeights {
  DepthwiseWindow window;
  Tensor input;
  Tensor output_gradient;
  Tensor kernel_gradient;  // always fp32
};

enum class Statistics {
  kNone,    // no normalisation
  kBatch,   // this batch's mean and biased variance
  kMoving,  // the stored ones
};

// How many floats a channel needs in a norm's coefficients.
inline constexpr int kCoefficientsPerChannel = 4;

// Turns gamma · (input + bias − mean) / √(variance + epsilon) + beta into coefficients for the
// operations below. With its parts left out, a norm is also a plain bias.
struct NormStatistics {
  Statistics statistics = Statistics::kNone;
  int channels = 0;
  Tensor input;  // only with Statistics::kBatch
  float epsilon = 0;
  const float* bias = nullptr;  // optional
  // These four are null with Statistics::kNone.
  const float* gamma = nullptr;
  const float* beta = nullptr;
  const float* moving_mean = nullptr;
  const float* moving_variance = nullptr;
  float* coefficients = nullptr;
  // With Statistics::kBatch: momentum · moving + (1 − momentum) · batch, for Update to commit.
  // The batch's mean includes the bias, and its variance is the unbiased one.
  float momentum = 0;
  float* staged_mean = nullptr;
  float* staged_variance = nullptr;
};

// A tensor with a norm applied to it.
struct Normalized {
  Tensor input;
  const float* coefficients = nullptr;  // from NormStatistics; null leaves the input as it is
};

// Whether the activation's slope takes only two values, so that one bit can say which.
constexpr bool has_two_slopes(Activation activation) {
  return activation == Activation::kRelu || activation == Activation::kRelu6 ||
         activation == Activation::kLeakyRelu;
}

// output = activation(main + residual).
struct NormForward {
  Activation activation = Activation::kLinear;
  Normalized main;
  Normalized residual;  // optional
  Tensor output;
  // Optional, for an activation with two slopes: a bit for each element, set where the slope is 1.
  std::uint8_t* slope_bits = nullptr;
};

// For inference: a convolution and the norm after it. The result goes to the convolution's output.
struct FoldedConv {
  ConvForward conv;
  Activation activation = Activation::kLinear;
  const float* coefficients = nullptr;
  Tensor residual;  // optional

  // What is left to do for a backend that runs the convolution by itself. It is the one operation
  // whose output is its input.
  NormForward norm_in_place() const {
    return {activation, {conv.output, coefficients}, {residual}, conv.output};
  }
};

// The gradients of one norm. Each result is optional.
struct NormGradients {
  Statistics statistics = Statistics::kNone;
  Tensor input;
  const float* coefficients = nullptr;
  Tensor input_gradient;
  float* bias_gradient = nullptr;  // exactly 0 with Statistics::kBatch, which cancels a bias
  float* gamma_gradient = nullptr;
  float* beta_gradient = nullptr;
};

// The backward pass of NormStatistics and NormForward together.
struct NormBackward {
  Activation activation = Activation::kLinear;
  // Needed if there was a residual, whose activation must then be linear or have two slopes.
  // Otherwise the slope is computed again from the input.
  const std::uint8_t* slope_bits = nullptr;
  Tensor output_gradient;
  Tensor second_output_gradient;  // optional; added to the first
  NormGradients main;
  // At most one of these two: for a residual with a norm of its own, or for a plain one. The
  // input's gradient then follows from the plain one's as it was rounded.
  NormGradients shortcut;
  Tensor residual_gradient;
};

struct PoolForward {
  PoolKind kind = PoolKind::kMax;
  Window window;
  Tensor input;
  Tensor output;
  // Optional, for kMax: a byte for each output element, saying where its first maximum was.
  std::uint8_t* winners = nullptr;
};

struct PoolBackward {
  PoolKind kind = PoolKind::kMax;
  Window window;
  const std::uint8_t* winners = nullptr;
  Tensor output_gradient;
  Tensor input_gradient;
};

// Moves the pixels down and to the right, into an output of any size that is 0 elsewhere. So it
// pads, or with negative distances crops.
struct ShiftPixels {
  int down = 0;
  int right = 0;
  Tensor input;  // may be the image
  Tensor output;
};

// Writes `count` channels and then `zeros` zeros, and leaves the output's other channels alone.
// Several of these join tensors, and one takes a part out again.
struct CopyChannels {
  Tensor input;
  int first_input = 0;
  Tensor output;
  int first_output = 0;
  int count = 0;
  int zeros = 0;
};

// output = constant · Σ input · weights, over the pixels of each image and channel.
struct SumImages {
  Tensor input;
  Tensor weights;  // optional; shaped like the input
  float constant = 1;
  Tensor output;  // one pixel an image
};

// output = constant · factors · input.
struct ScaleImages {
  Tensor input;    // optional; 1 if absent
  Tensor factors;  // one pixel an image
  float constant = 1;
  Tensor output;
};

// Zeroes an image with the chance `rate`, and otherwise divides it by 1 − rate. The choice depends
// only on the warp's noise and on `salt`, so the same operation serves for the gradient.
struct DropImages {
  const ImageWarp* warps = nullptr;
  std::uint32_t salt = 0;
  float rate = 0;
  Tensor input;
  Tensor output;
};

// Copies between types, rounding to nearest. One of the two is fp32.
struct Convert {
  Tensor input;
  Tensor output;
};

// Copies some groups of kChannelGroup values from a 16-bit array to the same places in an fp32 one.
// So one launch serves all the weight gradients of a bucket.
struct Widen {
  int group_count = 0;
  const std::uint8_t* is_chosen = nullptr;  // for each group
  const void* narrow = nullptr;
  DataType narrow_type = DataType::kFloat16;
  float* wide = nullptr;
};

// Fills a tensor with values that are uniform in [−1, 1], and depend only on the seed.
struct FillNoise {
  std::uint32_t seed = 0;
  Tensor output;
};

// How much of a range is kept from one training step to the next.
inline constexpr double kRangeMomentum = 0.999;

// Simulates INT8: clamp(round(input / step), −128, 127) · step, with step = range / 127 and ties
// going to even. Its gradient is taken to be 1, so it has no backward operation.
struct Quantize {
  Tensor input;  // may be the image
  Tensor output;
  const float* range = nullptr;
  // In training, the range first moves towards the largest |input|, and is staged for Update to
  // commit. It is a moving average over the state's updates, corrected for its start as Adam's are.
  const StepState* state = nullptr;
  float* staged_range = nullptr;
};

// The same for a convolution's kernel, with the least step at which no weight is clamped.
struct QuantizeWeights {
  Tensor input;  // always fp32
  Tensor output;
};

// Takes maxima across ranks that can only sum. Each fills its own row of a table and zeroes the
// others, so that once the table is summed with the gradients, all have every row.
struct RankTable {
  int ranks = 1;
  int count = 0;
  float* rows = nullptr;  // [ranks][count]
};

struct OfferValues {
  const float* values = nullptr;
  int rank = 0;
  RankTable table;
};

struct TakeMaxima {
  RankTable table;
  float* maxima = nullptr;
};

// Stored bytes to network input in [0, 1]. The output's extra channels are set to 0.
struct Warp {
  const std::uint8_t* pixels = nullptr;
  int channels = 3;                  // 1 or 3
  const ImageWarp* warps = nullptr;  // one for each image of the output
  Tensor output;
};

// What the cost of one class is multiplied by.
struct ClassWeights {
  float foreground = 0;  // the share of cells whose target coverage is above ½
  float coverage = 0;    // class weight · objective weight
  float box = 0;
};

// DetectNet_v2's cost (docs/training.md), and its gradients times the state's loss scale.
// Tensors are fp32. Sets state->task_cost.
struct Loss {
  int classes = 0;
  Tensor coverage;  // after the sigmoid
  Tensor boxes;     // channel 4 · class + edge
  const CellTarget* targets = nullptr;
  const ClassWeights* weights = nullptr;  // [classes]
  StepState* state = nullptr;
  Tensor coverage_gradient;
  Tensor box_gradient;
  float* costs = nullptr;  // [classes][2]: the unweighted coverage and box costs
};

// The MODERN recipe's cost (docs/training.md#the-modern-loss). Here the coverage, and its gradient,
// come before the sigmoid, and ClassWeights::foreground has no use.
struct QualityLoss {
  Loss loss;
  LossSettings settings;
};

// Adds `from` to `to`, and sets `from` to 0. It sums the gradients of several passes.
struct Carry {
  int group_count = 0;  // of kChannelGroup values each
  float* from = nullptr;
  float* to = nullptr;
};

// Values whose successors the forward pass has staged. May be empty.
struct Staged {
  int count = 0;
  const float* staged = nullptr;
  float* values = nullptr;
};

// Writes 0 if the state's task cost and the staged values are all finite, and otherwise NaN. Summed
// across the ranks with the gradients, it tells each whether any one's forward pass failed.
struct Probe {
  const StepState* state = nullptr;
  Staged statistics;
  float* result = nullptr;
};

// What Update does with a group of kChannelGroup consecutive weights.
struct WeightGroup {
  bool trainable = false;
  bool regularized = false;
};

// Ends a step. If the probe and the trainable gradients are all finite, it
// unscales the gradients, adds the regulariser's, steps Adam and commits the staged values.
// Otherwise it changes only `state`. Either way it adapts the loss scale.
struct Update {
  int group_count = 0;
  const WeightGroup* groups = nullptr;
  float* weights = nullptr;
  const float* gradients = nullptr;
  float* first_moments = nullptr;
  float* second_moments = nullptr;
  // Optional: the 16-bit copy of the weights, which is kept in step.
  void* narrow_weights = nullptr;
  DataType narrow_type = DataType::kFloat32;
  Staged statistics;
  const float* probe = nullptr;
  int batches = 1;  // that the gradients were summed over, in all passes of all ranks
  const float* learning_rate = nullptr;
  AdamSettings adam;
  Regularizer regularizer;
  LossScaling scaling;
  StepState* state = nullptr;
};

// A backend takes the convolutions from a library. The others are in `kernels`, for all backends.
template <typename... Others>
using KernelOperationOr =
    std::variant<Others..., DepthwiseForward, DepthwiseBackwardData, DepthwiseBackwardWeights,
                 NormStatistics, NormForward, NormBackward, PoolForward, PoolBackward, ShiftPixels,
                 CopyChannels, SumImages, ScaleImages, DropImages, Convert, Widen, FillNoise,
                 Quantize, QuantizeWeights, OfferValues, TakeMaxima, Warp, Loss, QualityLoss, Carry,
                 Probe, Update>;

using Operation = KernelOperationOr<ConvForward, FoldedConv, ConvBackwardData, ConvBackwardWeights>;

}  // namespace dnv2::device
