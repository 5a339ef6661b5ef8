// The few terms that specs, graphs and device operations all use.
#pragma once

namespace dnv2 {

enum class Activation {
  kLinear,
  kRelu,
  kSigmoid,
  kRelu6,      // goes no higher than kRelu6Ceiling
  kLeakyRelu,  // has the slope kLeak below 0
  kSwish,      // x · sigmoid(x)
};

inline constexpr float kRelu6Ceiling = 6;
inline constexpr float kLeak = 0.1F;

// INT8 is symmetric: a tensor's range lies this many steps above 0. Below, there is one step more.
inline constexpr float kInt8Steps = 127;

// The padding's zeros take part in a maximum, and count in an average's divisor.
enum class PoolKind { kMax, kAverage };

// What the heads are trained to lower. docs/training.md gives the formulas.
enum class LossKind { kTao, kQuality };

struct LossSettings {
  LossKind kind = LossKind::kTao;
  // For kQuality.
  float positive_coverage = 0;  // a cell with a higher target coverage learns its object's box
  float distance_weight = 0;    // of the L1 distance between the edges, beside the GIoU

  bool operator==(const LossSettings&) const = default;
};

// A penalty on every convolution's kernel and bias: l1·Σ|w| + l2·Σw².
struct Regularizer {
  float l1 = 0;
  float l2 = 0;

  bool operator==(const Regularizer&) const = default;
};

// Adam as TensorFlow has it: epsilon is added outside the bias correction.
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
