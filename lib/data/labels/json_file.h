#pragma once

#include <nlohmann/json.hpp>

#include <exception>
#include <filesystem>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace dnv2::data {

// Returns the message of an exception from the JSON library, without its error code.
inline std::string_view json_reason(const std::exception& failure) {
  const std::string_view message = failure.what();
  return message.substr(message.find(' ') + 1);
}

// Parses a JSON file, passing each value through `filter`. A syntax error throws InputError with
// its line. `Json` is nlohmann::json, or ordered_json for a small file whose key order matters.
template <typename Json>
Json read_json_file(const std::filesystem::path& path,
                    const typename Json::parser_callback_t& filter = {}) {
  try {
    return Json::parse(read_text(path), filter);
  } catch (const nlohmann::json::exception& failure) {
    throw InputError(Location{path}, "not valid JSON: {:.300}", json_reason(failure));
  }
}

}  // namespace dnv2::data
