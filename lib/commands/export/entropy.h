// Entropy calibration of one tensor: the range at which INT8 loses the least information.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dnv2::exporter {

// A histogram of absolute values. Its bins widen as larger values arrive, so one pass is enough.
class MagnitudeHistogram {
 public:
  static constexpr int kBins = 2048;

  // Counts values, which must be finite. Skips zeros, since every range represents them exactly.
  void add(std::span<const float> values);

  // Returns the range whose 128 levels best preserve the distribution of the clipped values, by
  // Kullback–Leibler divergence. Returns 0 if all values were zero.
  float best_range() const;

 private:
  void widen_for(float magnitude);

  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(kBins);
  double bin_width_ = 0;
  float largest_ = 0;
};

}  // namespace dnv2::exporter
