// Entropy calibration of one tensor: the range at which INT8 loses the least information.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dnv2::exporter {

// Counts |value| in equal bins from 0. The bins widen as larger values come, so one pass will do.
class MagnitudeHistogram {
 public:
  static constexpr int kBins = 2048;

  // The values must be finite. Zeros are left out, since every range keeps them exactly.
  void add(std::span<const float> values);

  // The range whose 128 levels keep the distribution closest, by Kullback–Leibler divergence, to
  // that of the values clipped to it. 0 if there were only zeros.
  float best_range() const;

 private:
  void widen_for(float magnitude);

  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(kBins);
  double bin_width_ = 0;
  float largest_ = 0;
};

}  // namespace dnv2::exporter
