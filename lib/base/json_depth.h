// The limit on nesting in users' JSON. The library copies, compares and prints values by recursion,
// so deep ones would overflow the stack.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace dnv2 {

// For a parser's callback. The InputError leaves it to the caller to name the file.
inline void limit_json_depth(int depth, nlohmann::json::parse_event_t event) {
  constexpr int kMostLevels = 64;
  using enum nlohmann::json::parse_event_t;
  if (depth >= kMostLevels && (event == object_start || event == array_start)) {
    throw InputError("its JSON is nested past the limit of {} levels", kMostLevels);
  }
}

// Applies that limit to a text before it is parsed. Syntax errors are left to that parse.
inline void check_json_depth(std::string_view text) {
  const auto discard = [](int depth, auto event, const auto& /*value*/) {
    limit_json_depth(depth, event);
    return false;
  };
  std::ignore = nlohmann::json::parse(text, discard, /*allow_exceptions=*/false);
}

}  // namespace dnv2
