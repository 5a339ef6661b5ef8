#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>

#include "base/json_output.h"

namespace dnv2 {

// Returns JSON as text. Bytes that are not UTF-8, as in an old file's name, become U+FFFD.
inline std::string json_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// Returns a fraction as a percentage, or null if there is none.
inline Json percent_or_null(std::optional<double> fraction) {
  return fraction ? Json(100 * *fraction) : Json();
}

}  // namespace dnv2
