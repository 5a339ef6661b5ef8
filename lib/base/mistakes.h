// Lets independent steps all run although some fail, so that one run reports every mistake.
#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"

namespace dnv2 {

class Mistakes {
 public:
  // Keeps an InputError of `step`, unless an earlier step had the same.
  void attempt(const auto& step) {
    try {
      step();
    } catch (const InputError& mistake) {
      if (std::ranges::count(messages_, mistake.what()) == 0)
        messages_.emplace_back(mistake.what());
    }
  }

  // Throws one InputError with a paragraph for each step that failed, if any did.
  void report() const {
    if (!messages_.empty()) throw InputError("{}", fmt::join(messages_, "\n\n"));
  }

 private:
  std::vector<std::string> messages_;
};

}  // namespace dnv2
