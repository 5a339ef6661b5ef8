#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace dnv2::spec {

// Returns the value of each field that an experiment spec sets, by the name that --set takes. Paths
// that start at the spec's own folder are made absolute.
std::map<std::string, std::string> read_settings(const std::filesystem::path& file);

}  // namespace dnv2::spec
