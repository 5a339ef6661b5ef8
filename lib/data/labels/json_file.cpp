#include "data/labels/json_file.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"

namespace dnv2::data {

template <typename Json>
Json read_json_file(const std::filesystem::path& path,
                    const typename Json::parser_callback_t& filter) {
  try {
    return Json::parse(read_text(path), filter);
  } catch (const nlohmann::json::exception& failure) {
    throw InputError(Location{path}, "not valid JSON: {:.300}", json_reason(failure));
  }
}

template nlohmann::json read_json_file(const std::filesystem::path&,
                                       const nlohmann::json::parser_callback_t&);
template nlohmann::ordered_json read_json_file(const std::filesystem::path&,
                                               const nlohmann::ordered_json::parser_callback_t&);

std::string_view json_reason(const std::exception& failure) {
  const std::string_view message = failure.what();
  return message.substr(message.find(' ') + 1);
}

}  // namespace dnv2::data
