// Splits the gradient buffer into ranges that can be summed across ranks while the backward pass is
// still working on the rest.
#pragma once

#include <cstddef>
#include <vector>

namespace dnv2::runtime {

// A range of the gradient buffer that is final once the program's first `ready_after` operations
// have run.
struct GradientRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  int ready_after = 0;

  bool operator==(const GradientRange&) const = default;
};

// Merges the ranges, from the end of the buffer, into buckets of at least `least_size` floats
// (except the last). The buckets are in the order in which they become ready, with no gaps.
std::vector<GradientRange> plan_buckets(std::vector<GradientRange> written, std::size_t least_size);

}  // namespace dnv2::runtime
