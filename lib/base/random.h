// Counter-based random numbers: a stream is a pure function of its key, on every platform.
// So a draw never depends on which thread or rank makes it, or on what was drawn elsewhere.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

namespace dnv2 {

// What a random stream is for. It is part of the stream's key, so that different uses of one seed
// are independent. Renumbering these would change users' results.
enum class RandomUse : std::uint64_t {
  kTest = 0,
  kWeights = 1,
  kSampleOrder = 2,
  kAugment = 3,
  kDrops = 4,
  kMosaic = 5,
  kCrop = 6
};

class Random {
 public:
  explicit Random(std::uint64_t seed, RandomUse use = RandomUse::kTest,
                  std::initializer_list<std::uint64_t> indices = {})
      : counter_(mix(mix(seed) + static_cast<std::uint64_t>(use))) {
    for (const std::uint64_t index : indices) counter_ = mix(counter_ + index);
  }

  std::uint64_t bits() { return mix(counter_ += kGoldenGamma); }

  // Returns a uniform real number in [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * std::ldexp(static_cast<double>(bits() >> 11), -53);
  }

  // Returns a uniform integer in [low, high], both included.
  std::int64_t integer(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool chance(double probability) { return uniform() < probability; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

  // Returns a zero-mean normal sample, redrawn if it falls beyond two standard deviations.
  double truncated_normal(double deviation) {
    double value = normal();
    while (std::abs(value) > 2) value = normal();
    return value * deviation;
  }

 private:
  static constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

  // SplitMix64's output function.
  static std::uint64_t mix(std::uint64_t value) {
    value += kGoldenGamma;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }

  std::uint64_t counter_;
};

}  // namespace dnv2
