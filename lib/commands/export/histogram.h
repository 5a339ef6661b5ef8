// Chooses one tensor's INT8 range from the distribution of its values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dnv2::exporter {

// A histogram of absolute values. Its bins widen as larger values arrive, so one pass is enough.
// Each range is 0 if all values were zero.
class MagnitudeHistogram {
 public:
  // Counts values, which must be finite. Skips zeros, since every range represents them exactly.
  void add(std::span<const float> values);

  // Returns the range that clips nothing.
  float largest() const { return largest_; }
  // Returns the range with the least squared error, from rounding and clipping together.
  float least_error_range() const;
  // Returns the range whose 128 levels best preserve the distribution of the clipped values, by
  // Kullback–Leibler divergence. This is TensorRT's method. It can clip the rare strong responses
  // that mark an object.
  float entropy_range() const;

 private:
  static constexpr int kBins = 2048;

  void widen_for(float magnitude);
  std::span<const std::int64_t> used_bins() const;
  // Returns the range of the number of bins for which `loss` is least.
  float range_with_least(const auto& loss) const;

  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(kBins);
  double bin_width_ = 0;
  float largest_ = 0;
};

}  // namespace dnv2::exporter
