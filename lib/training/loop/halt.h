// A reason to save and end the run. It travels between the ranks, so that all end together.
#pragma once

#include <algorithm>
#include <string>
#include <tuple>

#include "base/error.h"
#include "base/outcome.h"
#include "base/stop_signal.h"

namespace dnv2::training {

struct Halt {
  int signal = 0;
  std::string failure;  // the error from reading an image, which leaves the weights valid
  bool is_mistake = false;

  static auto fields(auto& self) { return std::tie(self.signal, self.failure, self.is_mistake); }

  explicit operator bool() const { return signal != 0 || !failure.empty(); }

  // Runs `work`, and returns a Halt with any Error that it threw and any stop signal received.
  static Halt from(const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      return {requested_stop(), error.what(), current_failure().status == kMistake};
    }
    return {.signal = requested_stop()};
  }

  void merge(const Halt& other) {
    signal = std::max(signal, other.signal);
    if (!failure.empty()) return;
    failure = other.failure;
    is_mistake = other.is_mistake;
  }
};

}  // namespace dnv2::training
