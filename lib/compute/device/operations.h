// The operations that a backend offers, as plain descriptions.
// Every pointer is device memory. Outputs are overwritten whole, never added to, and do not overlap
// inputs. Tensors of one operation share a type unless a comment says otherwise, arithmetic is at
// least fp32, and channel counts are multiples of kChannelGroup, apart from the image's. A "norm"
// is a per-channel affine transform: a bias, a batch norm, or both.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "base/network_terms.h"
#include "compute/device/batch_layout.h"
#include "compute/device/step_state.h"
#include "compute/device/tensor.h"

namespace dnv2::device {

// Convolves the input, without a bias. The NormForward that follows adds any bias.
struct ConvForward {
  Window window;
  Tensor input;
  Tensor kernel;
  Tensor output;  // a 1x1 convolution may write fp32 from 16-bit inputs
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
  Tensor kernel_gradient;  // Planner::kernel_gradient_type() gives this gradient's type
};

// A depthwise convolution's window. It starts `top` rows above the input and `left` columns before
// it, and slides until the output is full. Outside the input it reads zeros.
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
  Tensor kernel_gradient;  // the weight gradient is fp32 at any precision
};

enum class Statistics {
  kNone,    // no normalisation
  kBatch,   // normalise with this batch's mean and biased variance
  kMoving,  // normalise with the stored moving mean and variance
};

// The number of floats per channel that NormStatistics writes to `coefficients`.
inline constexpr int kCoefficientsPerChannel = 4;

// Turns gamma · (input + bias − mean) / √(variance + epsilon) + beta into coefficients for
// NormForward and NormBackward. With Statistics::kNone, the coefficients only add the bias.
struct NormStatistics {
  Statistics statistics = Statistics::kNone;
  int channels = 0;
  Tensor input;  // the input is needed only with Statistics::kBatch
  float epsilon = 0;
  const float* bias = nullptr;  // null if the layer has no bias
  // The batch norm's four arrays are null with Statistics::kNone.
  const float* gamma = nullptr;
  const float* beta = nullptr;
  const float* moving_mean = nullptr;
  const float* moving_variance = nullptr;
  float* coefficients = nullptr;
  // With Statistics::kBatch, the staged arrays get momentum · moving + (1 − momentum) · batch, for
  // Update to commit. The batch mean includes the bias, and the batch variance is unbiased.
  float momentum = 0;
  float* staged_mean = nullptr;
  float* staged_variance = nullptr;
};

// A tensor, and the coefficients of the bias or batch norm to apply to it.
struct Normalized {
  Tensor input;
  const float* coefficients = nullptr;  // NormStatistics writes these; null means no transform
};

// Returns whether the activation's derivative has only two values, so that one bit can store it.
constexpr bool has_two_slopes(Activation activation) {
  return activation == Activation::kRelu || activation == Activation::kRelu6 ||
         activation == Activation::kLeakyRelu;
}

// Computes output = activation(main + residual), after applying each input's coefficients.
struct NormForward {
  Activation activation = Activation::kLinear;
  Normalized main;
  Normalized residual;  // the residual input is optional
  Tensor output;
  // Optional, for an activation with two slopes: a bit for each element, set where the slope is 1.
  std::uint8_t* slope_bits = nullptr;
};

// Runs a convolution with its bias, batch norm and activation, for inference. Writes conv.output.
struct FoldedConv {
  ConvForward conv;
  Activation activation = Activation::kLinear;
  const float* coefficients = nullptr;
  Tensor residual;  // an optional tensor to add before the activation

  // Returns the work that remains for a backend that runs the convolution separately. This is the
  // only operation whose output overlaps its input.
  NormForward norm_in_place() const {
    return {activation, {conv.output, coefficients}, {residual}, conv.output};
  }
};

// The inputs and gradients of one bias or batch norm. Each gradient is optional.
struct NormGradients {
  Statistics statistics = Statistics::kNone;
  Tensor input;
  const float* coefficients = nullptr;
  Tensor input_gradient;
  float* bias_gradient = nullptr;  // the bias gradient is exactly 0 with Statistics::kBatch
  float* gamma_gradient = nullptr;
  float* beta_gradient = nullptr;
};

// The backward pass of NormStatistics and NormForward together.
struct NormBackward {
  Activation activation = Activation::kLinear;
  // The bits that NormForward saved. Required if a ReLU-like activation follows a residual; other
  // nonlinear ones may not follow one. Without the bits, the slope is recomputed from the input.
  const std::uint8_t* slope_bits = nullptr;
  Tensor output_gradient;
  Tensor second_output_gradient;  // an optional second gradient, added to output_gradient
  NormGradients main;
  // Set `shortcut` if the residual has its own bias or batch norm, or else `residual_gradient`, but
  // not both. With the latter, the input gradient is computed from that tensor's rounded values.
  NormGradients shortcut;
  Tensor residual_gradient;
};

struct PoolForward {
  PoolKind kind = PoolKind::kMax;
  Window window;
  Tensor input;
  Tensor output;
  // Optional, for kMax: one byte per output element, with the window index of its first maximum.
  std::uint8_t* winners = nullptr;
};

struct PoolBackward {
  PoolKind kind = PoolKind::kMax;
  Window window;
  const std::uint8_t* winners = nullptr;
  Tensor output_gradient;
  Tensor input_gradient;
};

// Copies the pixels, shifted down and to the right, into an output of any size that is 0 elsewhere.
// Positive shifts pad the input, and negative ones crop it.
struct ShiftPixels {
  int down = 0;
  int right = 0;
  Tensor input;  // this may be the input image, with any number of channels
  Tensor output;
};

// Repeats each pixel twice across and twice down.
struct UpsampleForward {
  Tensor input;
  Tensor output;
};

struct UpsampleBackward {
  Tensor output_gradient;
  Tensor input_gradient;
};

// Copies `count` channels, then writes `zeros` zero channels, and leaves the output's others alone.
// Several copies concatenate tensors, and a single one extracts a slice.
struct CopyChannels {
  Tensor input;
  int first_input = 0;
  Tensor output;
  int first_output = 0;
  int count = 0;
  int zeros = 0;
};

// Computes output = constant · Σ input · weights, over the pixels of each image and channel.
struct SumImages {
  Tensor input;
  Tensor weights;  // optional weights, with the shape of the input
  float constant = 1;
  Tensor output;  // the sums, as one pixel per image
};

// Computes output = constant · factors · input, with one factor per image and channel.
struct ScaleImages {
  Tensor input;    // an absent input counts as all ones
  Tensor factors;  // the factors, as one pixel per image
  float constant = 1;
  Tensor output;
};

// Zeroes each image with probability `rate`, and divides the others by 1 − rate. The choice depends
// only on the warp's noise and on `salt`, so the same operation computes the gradient.
struct DropImages {
  const ImageWarp* warps = nullptr;
  std::uint32_t salt = 0;
  float rate = 0;
  Tensor input;
  Tensor output;
};

// Converts a tensor to another type, rounding to nearest. The input or the output must be fp32.
struct Convert {
  Tensor input;
  Tensor output;
};

// Copies selected groups of kChannelGroup values from a 16-bit array to the same positions in an
// fp32 array, so that one launch converts all the weight gradients of a bucket.
struct Widen {
  int group_count = 0;
  const std::uint8_t* is_chosen = nullptr;  // a flag for each group, set if it is to be converted
  const void* narrow = nullptr;
  DataType narrow_type = DataType::kFloat16;
  float* wide = nullptr;
};

// Fills a tensor with values that are uniform in [−1, 1], and depend only on the seed.
struct FillNoise {
  std::uint32_t seed = 0;
  Tensor output;
};

// The momentum of the moving average that tracks an activation's quantisation range.
inline constexpr double kRangeMomentum = 0.999;

// Simulates INT8: clamp(round(input / step), −128, 127) · step, with step = range / 127 and ties
// going to even. Its gradient is taken to be 1, so it has no backward operation.
struct Quantize {
  Tensor input;  // this may be the input image, with any number of channels
  Tensor output;
  const float* range = nullptr;
  // In training, the range first moves towards the largest |input|, and is staged for Update to
  // commit. It is a moving average over state->updates steps, with Adam's bias correction.
  const StepState* state = nullptr;
  float* staged_range = nullptr;
};

// Simulates INT8 for a convolution's weights, with the smallest step that clamps none of them.
struct QuantizeWeights {
  Tensor input;  // the weights are fp32 at any precision
  Tensor output;
};

// A table for taking maxima across ranks when only sums are available. Each rank fills its own row
// and zeroes the others, so summing the table with the gradients gives every rank all rows.
struct RankTable {
  int ranks = 1;
  int count = 0;
  float* rows = nullptr;  // the table, as [ranks][count]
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

// Warps stored image bytes into network input in [0, 1]. The output's extra channels are zeroed.
struct Warp {
  const std::uint8_t* pixels = nullptr;
  int channels = 3;                  // channels of a stored image: 1 or 3
  const ImageWarp* warps = nullptr;  // one warp for each image of the batch
  Tensor output;
  const Mosaic* mosaics = nullptr;  // optionally, one for each image too
};

// Chooses the cells that should predict each object, from how well they already do, and writes
// every cell's targets (docs/training.md#assignment). Tensors are fp32.
struct Assign {
  AssignmentSettings settings;
  GridGeometry geometry;
  int classes = 0;
  Tensor logits;  // predicted coverage, before the sigmoid
  Tensor boxes;
  // The lists are laid out as Labels describes.
  LabelRoom room;
  const LabelledBox* objects = nullptr;
  const MaskedCells* masks = nullptr;
  CellTarget* targets = nullptr;
};

// The factors on one class's costs.
struct ClassWeights {
  float foreground = 0;  // weight of cells with target coverage above ½; others get 1 − this
  float coverage = 0;    // factor on the coverage cost: class weight · objective weight
  float box = 0;
};

// Computes DetectNet_v2's cost (docs/training.md), and its gradients times the loss scale. Tensors
// are fp32. Sets state->task_cost.
struct Loss {
  int classes = 0;
  Tensor coverage;  // predicted coverage, after the sigmoid
  Tensor boxes;     // predicted boxes; the channel is 4 · class + edge
  const CellTarget* targets = nullptr;
  const ClassWeights* weights = nullptr;  // one entry for each class
  StepState* state = nullptr;
  Tensor coverage_gradient;
  Tensor box_gradient;
  float* costs = nullptr;  // [classes][2]: the unweighted coverage and box costs
};

// Computes the MODERN recipe's cost (docs/training.md#the-modern-loss). The coverage and its
// gradient are those of the logits, before the sigmoid. ClassWeights::foreground is unused.
struct QualityLoss {
  Loss loss;
  LossSettings settings;
};

// Adds `from` to `to`, and zeroes `from`. This accumulates the gradients of several passes.
struct Carry {
  int group_count = 0;  // length of both arrays, in groups of kChannelGroup values
  float* from = nullptr;
  float* to = nullptr;
};

// Moving statistics and quantisation ranges, with the new values that the forward pass has staged
// for Update to commit. May be empty.
struct Staged {
  int count = 0;
  const float* staged = nullptr;
  float* values = nullptr;
};

// Writes 0 if the task cost and the staged values are all finite, and otherwise NaN. The result is
// summed across ranks with the gradients, so every rank sees if any forward pass diverged.
struct Probe {
  const StepState* state = nullptr;
  Staged statistics;
  float* result = nullptr;
};

// Says how Update treats a group of kChannelGroup consecutive weights.
struct WeightGroup {
  bool trainable = false;
  bool regularized = false;
  bool decays = false;
  int muon_group = -1;  // the group's index in Muon's arrays, or -1 if Adam steps it
  float rate = 1;       // the factor on the learning rate
};

// Ends a step. If Probe's result and the trainable gradients are all finite, it unscales the
// and clips the gradients, adds the regulariser's, decays the weights, steps Adam and commits the
// staged values. Otherwise it changes only `state`. Either way it adapts the loss scale.
// For Muon's weights it only updates the momentum, in `first_moments`, and writes `directions`.
struct Update {
  int group_count = 0;
  const WeightGroup* groups = nullptr;
  float* weights = nullptr;
  const float* gradients = nullptr;
  float* first_moments = nullptr;
  float* second_moments = nullptr;
  // Optional: a 16-bit copy of the weights, which is updated with them.
  void* narrow_weights = nullptr;
  DataType narrow_type = DataType::kFloat32;
  Staged statistics;
  const float* probe = nullptr;
  int batches = 1;  // number of batches summed in `gradients`, over all passes and ranks
  const float* learning_rate = nullptr;
  AdamSettings adam;
  Regularizer regularizer;
  LossScaling scaling;
  StepState* state = nullptr;
  UpdateSettings settings;
  float* directions = nullptr;  // Nesterov's momentum, indexed by WeightGroup::muon_group
};

// Row-major matrices of one shape, one after another.
struct MatrixRun {
  std::size_t offset = 0;  // index of the first matrix's first value
  int count = 0;
  int rows = 0;
  int columns = 0;
  float scale = 1;  // a factor on the results

  constexpr int shorter_side() const { return std::min(rows, columns); }
};

// Brings each matrix's singular values near 1, by Muon's five Newton-Schulz steps. All the runs
// must have the same shorter side, so that they can share their matrix products.
struct Orthogonalize {
  std::vector<MatrixRun> runs;
  const float* input = nullptr;
  float* output = nullptr;
};

// Completes an Update that was applied: steps Muon's weights against their orthogonalised
// directions, and moves the averages towards all the weights.
struct FinishUpdate {
  Update update;
  const float* orthogonal = nullptr;  // laid out like Update::directions
  float* averages = nullptr;          // null if the weights are not averaged
};

// A variant of `Others` and the operations that compute/kernels implements for all backends.
template <typename... Others>
using KernelOperationOr =
    std::variant<Others..., DepthwiseForward, DepthwiseBackwardData, DepthwiseBackwardWeights,
                 NormStatistics, NormForward, NormBackward, PoolForward, PoolBackward, ShiftPixels,
                 UpsampleForward, UpsampleBackward, CopyChannels, SumImages, ScaleImages,
                 DropImages, Convert, Widen, FillNoise, Quantize, QuantizeWeights, OfferValues,
                 TakeMaxima, Warp, Assign, Loss, QualityLoss, Carry, Probe, Update, Orthogonalize,
                 FinishUpdate>;

using Operation = KernelOperationOr<ConvForward, FoldedConv, ConvBackwardData, ConvBackwardWeights>;

}  // namespace dnv2::device
