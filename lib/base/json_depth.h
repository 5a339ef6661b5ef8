#pragma once

#include <string_view>

#include "base/error.h"

namespace dnv2 {

inline constexpr int kMaxJsonDepth = 64;

// Call it before parsing: the JSON library copies, compares and prints values by recursion, so deep
// ones overflow the stack. Throws InputError, with a message that leaves the path to the caller.
inline void check_json_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++i;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxJsonDepth) {
      throw InputError("its JSON is nested past the limit of {} levels", kMaxJsonDepth);
    }
  }
}

}  // namespace dnv2
