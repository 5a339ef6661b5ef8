#pragma once

#include <chrono>

namespace dnv2 {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  Seconds elapsed() const { return Clock::now() - start_; }

  // Returns the elapsed time, and restarts the stopwatch.
  Seconds lap() {
    const Clock::time_point previous = start_;
    start_ = Clock::now();
    return start_ - previous;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
};

}  // namespace dnv2
