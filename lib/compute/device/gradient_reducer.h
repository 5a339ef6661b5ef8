#pragma once

#include <span>

namespace dnv2::device {

// Sums device memory across the ranks of a job. Every rank makes the same calls in the same order,
// and gets the same bits.
class GradientReducer {
 public:
  virtual ~GradientReducer() = default;

  // Starts an in-place sum, after the work queued on the backend so far. Work queued later runs
  // concurrently, and must not touch `values`. `bucket` identifies the call in a stall report.
  virtual void start_sum(int bucket, std::span<float> values) = 0;

  // Makes the backend's queue wait until all the sums started so far are complete.
  virtual void finish() = 0;

  // Throws Error if a sum has failed since it was started. Any thread may call it, and it does not
  // wait. A reducer whose finish() reports every failure need not override it.
  virtual void check() {}

  // Unblocks a device that is waiting for ranks that will never arrive. Any thread may call it.
  virtual void abort() = 0;
};

}  // namespace dnv2::device
