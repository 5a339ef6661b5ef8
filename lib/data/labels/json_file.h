// What the readers of JSON labels share.
#pragma once

#include <nlohmann/json.hpp>

#include <exception>
#include <filesystem>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/json_depth.h"
#include "data/labels/label_text.h"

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

// Parses a whole JSON file, which may be nested no deeper than the limit.
inline nlohmann::json read_shallow_json(const std::filesystem::path& path, std::size_t limit) {
  const std::string text = read_text(path, limit);
  check_json_depth(text);
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& failure) {
    throw InputError(Location{path}, "not valid JSON: {:.300}", json_reason(failure));
  }
}

// Returns a number, which some programs write as text. Throws InputError if it is neither.
inline double json_number(const nlohmann::json& value, std::string_view name) {
  if (value.is_number()) return value;
  if (value.is_string()) {
    if (const auto number = parse_number(value.get_ref<const std::string&>())) return *number;
  }
  throw InputError("{} is {:.40}, not a number", name, value.dump());
}

// Returns the image size that two members of an object give, or an empty size if either is absent,
// null or 0. Throws InputError if it is too large.
inline Size json_size(const nlohmann::json& object, const char* width_key, const char* height_key) {
  const auto side = [&](const char* key) {
    const nlohmann::json value = object.value(key, nlohmann::json());
    const bool is_blank =
        value.is_null() || (value.is_string() && value.get<std::string>().empty());
    return is_blank ? 0 : json_number(value, key);
  };
  const double width = side(width_key);
  const double height = side(height_key);
  if (width == 0 || height == 0) return {};
  if (!(width >= 1 && height >= 1 && width * height <= image::kMaxImagePixels)) {
    throw InputError("the size {}x{} is not between 1 pixel and {} megapixels", width, height,
                     image::kMaxImageMegapixels);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

// Calls `read` on each entry of a list, and records its errors at "PLACE[INDEX]". A line number
// would not help, since these files are often one long line.
inline void for_each_entry(
    const nlohmann::json& list, const std::string& place, Diagnostics& diagnostics,
    const std::function<void(const nlohmann::json&, const Location&)>& read) {
  std::size_t index = 0;
  for (const nlohmann::json& entry : list) {
    const Location where{fmt::format("{}[{}]", place, index++)};
    try {
      diagnostics.attempt(where, [&] { read(entry, where); });
    } catch (const nlohmann::json::exception& failure) {
      diagnostics.error(where, std::string(json_reason(failure)));
    }
  }
}

}  // namespace dnv2::data
