// Limits the nesting depth of users' JSON. nlohmann::json copies, compares and prints values
// recursively, so deeply nested ones would overflow the stack.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace dnv2 {

// Checks the depth from a JSON parser's callback. Throws an InputError that names no file.
inline void limit_json_depth(int depth, nlohmann::json::parse_event_t event) {
  constexpr int kMostLevels = 64;
  using enum nlohmann::json::parse_event_t;
  if (depth >= kMostLevels && (event == object_start || event == array_start)) {
    throw InputError("its JSON is nested past the limit of {} levels", kMostLevels);
  }
}

// Throws InputError if a JSON text is nested too deeply. Syntax errors are ignored here.
inline void check_json_depth(std::string_view text) {
  const auto discard = [](int depth, auto event, const auto& /*value*/) {
    limit_json_depth(depth, event);
    return false;
  };
  std::ignore = nlohmann::json::parse(text, discard, /*allow_exceptions=*/false);
}

}  // namespace dnv2
