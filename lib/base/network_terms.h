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
enum class LossKind { kTao, kQuality };

struct LossSettings {
  LossKind kind = LossKind::kTao;
  // The remaining fields apply only to LossKind::kQuality.
  float positive_coverage = 0;  // cells with a target coverage above this get a box loss
  float distance_weight = 0;    // weight of the L1 loss on box edges, added to the GIoU loss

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

// A value for each of the network's two outputs: coverage and boxes.
struct PerObjective {
  float cov = 0;
  float bbox = 0;

  bool operator==(const PerObjective&) const = default;
};

}  // namespace dnv2
