#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/network_terms.h"
#include "compute/kernels/lanes.h"

namespace dnv2::kernels {

// Clamps x to [low, high]. Unlike the GPU's own minimum and maximum, this keeps a NaN.
DNV2_HOST_DEVICE inline float clamped(float x, float low, float high) {
  const float raised = x < low ? low : x;
  return raised > high ? high : raised;
}

// Approximates 1 / (1 + std::exp(-x)) to within 2e-7, in a form that a CPU can vectorise. It splits
// e^-x into an integer power of two and a Taylor series for the remainder.
DNV2_HOST_DEVICE inline float quick_sigmoid(float x) {
  constexpr float kLog2OfE = 1.44269504F;
  constexpr float kLn2 = 0.693147181F;
  // Adding this constant rounds a float to an integer, and leaves that in the low mantissa bits.
  constexpr float kRounder = 0x1.8p23F;
  const float power = clamped(-kLog2OfE * x, -100, 100);
  const float rounded = power + kRounder;
  const float rest = (power - (rounded - kRounder)) * kLn2;
  const float high_terms = 1.0F / 24 + rest * (1.0F / 120 + rest * (1.0F / 720));
  const float series = 1 + rest * (1 + rest * (0.5F + rest * (1.0F / 6 + rest * high_terms)));

  std::uint32_t bits = 0;
  std::memcpy(&bits, &rounded, sizeof bits);
  bits = (bits + 127) << 23;
  float power_of_two = 0;
  std::memcpy(&power_of_two, &bits, sizeof bits);
  return 1 / (1 + series * power_of_two);
}

// Applies an activation. NaNs pass through, so that a diverged step shows up in the loss.
DNV2_HOST_DEVICE inline Lanes activate(Activation activation, const Lanes& input) {
  switch (activation) {
    case Activation::kRelu:
      return map([](float x) { return x < 0 ? 0.0F : x; }, input);
    case Activation::kRelu6:
      return map([](float x) { return clamped(x, 0, kRelu6Ceiling); }, input);
    case Activation::kSigmoid:
      return map([](float x) { return 1 / (1 + std::exp(-x)); }, input);
    case Activation::kLeakyRelu:
      return map([](float x) { return x < 0 ? kLeak * x : x; }, input);
    case Activation::kSwish:
      return input * map([](float x) { return quick_sigmoid(x); }, input);
    case Activation::kLinear:
      break;
  }
  return input;
}

// Returns the gradient of swish's input, given the gradient of its output.
DNV2_HOST_DEVICE inline Lanes swish_backward(const Lanes& input, const Lanes& gradient) {
  const Lanes sigmoid = map([](float x) { return quick_sigmoid(x); }, input);
  return gradient * map([](float x, float s) { return s * (1 + x * (1 - s)); }, input, sigmoid);
}

// Returns the input gradient of any activation but swish, taking the derivative from the output.
DNV2_HOST_DEVICE inline Lanes activate_backward(Activation activation, const Lanes& output,
                                                const Lanes& gradient) {
  switch (activation) {
    case Activation::kRelu:
      return map([](float y, float g) { return y > 0 ? g : 0.0F; }, output, gradient);
    case Activation::kRelu6:
      return map([](float y, float g) { return y > 0 && y < kRelu6Ceiling ? g : 0.0F; }, output,
                 gradient);
    case Activation::kSigmoid:
      return map([](float y, float g) { return g * y * (1 - y); }, output, gradient);
    case Activation::kLeakyRelu:
      return map([](float y, float g) { return y > 0 ? g : kLeak * g; }, output, gradient);
    case Activation::kSwish:
    case Activation::kLinear:
      break;
  }
  return gradient;
}

// Returns 1 << lane for each lane, to pack a channel group's ReLU derivatives into one byte.
DNV2_HOST_DEVICE inline Packet<int> lane_bits() { return {{1, 2, 4, 8, 16, 32, 64, 128}}; }

// Returns one bit per lane, set where the derivative of a ReLU-like activation is 1.
DNV2_HOST_DEVICE inline std::uint8_t slope_bits_of(Activation activation, const Lanes& output) {
  const float ceiling = activation == Activation::kRelu6 ? kRelu6Ceiling : INFINITY;
  const Packet<int> bits = map(
      [ceiling](float y, int bit) { return y > 0 && y < ceiling ? bit : 0; }, output, lane_bits());
  int all = 0;
  for (const int bit : bits.lane) all |= bit;
  return static_cast<std::uint8_t>(all);
}

// Returns the input gradient of a ReLU-like activation from its saved bits. As in
// activate_backward(), a derivative of 0 gives 0 even if the gradient is not finite.
DNV2_HOST_DEVICE inline Lanes apply_slope_bits(Activation activation, int slope_bits,
                                               const Lanes& gradient) {
  const Lanes otherwise = activation == Activation::kLeakyRelu ? kLeak * gradient : Lanes{};
  return map([slope_bits](int bit, float g, float other) { return slope_bits & bit ? g : other; },
             lane_bits(), gradient, otherwise);
}

}  // namespace dnv2::kernels
