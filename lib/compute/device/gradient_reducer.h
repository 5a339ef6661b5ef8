#pragma once

#include <span>

namespace dnv2::device {

// Sums device memory across the ranks of a job. Every rank makes the same calls in the same order,
// and gets the same bits.
class GradientReducer {
 public:
  virtual ~GradientReducer() = default;

  // Starts a sum in place, once the backend's queue has come this far. What is queued later runs
  // beside it, and must leave `values` alone. `bucket` names the call in a stall report.
  virtual void start_sum(int bucket, std::span<float> values) = 0;

  // Holds the backend's queue until the sums so far are complete.
  virtual void finish() = 0;

  // Throws Error if a sum has failed since it was started. Any thread may call it, and it does not
  // wait. A reducer whose finish() reports every failure need not override it.
  virtual void check() {}

  // Releases a device that waits for ranks that will never come. Any thread may call it.
  virtual void abort() = 0;
};

}  // namespace dnv2::device
