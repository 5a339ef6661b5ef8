#pragma once

#include <exception>
#include <filesystem>
#include <string_view>

namespace dnv2::data {

// Parses a JSON file, passing each value through `filter`. A syntax error throws InputError with
// its line. `Json` is nlohmann::json, or ordered_json for a small file whose key order matters.
template <typename Json>
Json read_json_file(const std::filesystem::path& path,
                    const typename Json::parser_callback_t& filter = {});

// Returns the message of an exception from the JSON library, without its error code.
std::string_view json_reason(const std::exception& failure);

}  // namespace dnv2::data
