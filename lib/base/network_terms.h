// Types and constants shared by specs, graphs and device operations.
#pragma once

namespace dnv2 {

enum class Activation {
  kLinear,
  kRelu,
  kSigmoid,
  kRelu6,      // ReLU capped at kRelu6Ceiling
  kLeakyRelu,  // ReLU with slope kLeak below 0
  kSwish,      // x · sigmoid(x)
};

inline constexpr float kRelu6Ceiling = 6;
inline constexpr float kLeak = 0.1F;

// INT8 quantisation is symmetric: a tensor's range maps to 127, and values clamp to [-128, 127].
inline constexpr float kInt8Steps = 127;

// In both kinds of pooling, padding counts as zeros: in the maximum, and in the average's divisor.
enum class PoolKind { kMax, kAverage };

// The loss function that training minimises. docs/training.md gives the formulas.
enum class LossKind {
  kTao,
  kQuality,  // a quality focal loss and a GIoU loss, on targets that are rasterized from the labels
  kAligned,  // the same pair, on targets that are assigned from the predictions
};

// The most cells that one object can be assigned.
inline constexpr int kMostCellsPerObject = 16;

// A cell's fit to an object is score^score_power · IoU^iou_power, from its own prediction.
struct AssignmentSettings {
  int cells_per_object = 0;
  float score_power = 0;
  float iou_power = 0;

  bool operator==(const AssignmentSettings&) const = default;
};

struct LossSettings {
  LossKind kind = LossKind::kTao;
  float positive_coverage = 0;    // with kQuality, cells with a higher target get a box loss
  float distance_weight = 0;      // weight of the L1 loss on box edges, added to the GIoU loss
  AssignmentSettings assignment;  // used only with kAligned

  bool operator==(const LossSettings&) const = default;
};

// A penalty on every convolution's kernel and bias: l1·Σ|w| + l2·Σw².
struct Regularizer {
  float l1 = 0;
  float l2 = 0;

  bool operator==(const Regularizer&) const = default;
};

// Settings of TensorFlow's variant of Adam, which adds epsilon to √v before the bias correction.
struct AdamSettings {
  float epsilon = 1e-8F;
  float beta1 = 0.9F;
  float beta2 = 0.999F;
};

// What the modern recipe adds to Adam. The defaults add nothing.
struct UpdateSettings {
  float weight_decay = 0;   // each step shrinks the kernels by this times the learning rate
  float largest_norm = 0;   // a longer gradient is scaled down to this length; 0 for no limit
  float muon_momentum = 0;  // above 0, Muon instead of Adam steps the hidden dense kernels
  float averaging = 0;      // above 0, the decay of a moving average of the weights
};

// A value for each of the network's two outputs: coverage and boxes.
struct PerObjective {
  float cov = 0;
  float bbox = 0;

  bool operator==(const PerObjective&) const = default;
};

}  // namespace dnv2
