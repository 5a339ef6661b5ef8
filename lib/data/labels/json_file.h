#pragma once

#include <exception>
#include <filesystem>
#include <string_view>

namespace dnv2::data {

// `Json` is nlohmann::json or, for a small file whose order of keys matters, ordered_json.
// Throws InputError, with the line of a syntax error. `filter` sees each value as it is parsed.
template <typename Json>
Json read_json_file(const std::filesystem::path& path,
                    const typename Json::parser_callback_t& filter = {});

// The message of an exception from the JSON library, without its error code.
std::string_view json_reason(const std::exception& failure);

}  // namespace dnv2::data
