#include "compute/runtime/buckets.h"

#include <algorithm>
#include <functional>

namespace dnv2::runtime {

std::vector<GradientRange> plan_buckets(std::vector<GradientRange> written,
                                        std::size_t least_size) {
  std::ranges::sort(written, std::greater(), &GradientRange::begin);
  std::vector<GradientRange> buckets;
  for (const GradientRange& range : written) {
    if (buckets.empty()) {
      buckets.push_back(range);
    } else if (const GradientRange last = buckets.back(); last.end - last.begin >= least_size) {
      buckets.push_back({last.begin, last.begin, last.ready_after});
    }
    buckets.back().begin = range.begin;
    buckets.back().ready_after = std::max(buckets.back().ready_after, range.ready_after);
  }
  return buckets;
}

}  // namespace dnv2::runtime
