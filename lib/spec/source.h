#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/diagnostics.h"

namespace dnv2::spec {

// Where a spec came from, so that a later mistake can point at its line.
struct Source {
  std::string file;
  // Each field's location, by its path, such as "dataset_config.data_sources[0].tfrecords_path".
  std::map<std::string, Location, std::less<>> fields;
  // The spec as parsed, with overrides applied, in protobuf's text format.
  std::string text;
  // With paths_relative_to_spec, the absolute folder where the relative paths in `text` start.
  // Otherwise it is empty.
  std::filesystem::path folder;

  // Returns the location of a field or, if it is absent, of the nearest block around it.
  Location locate(std::string_view path) const;
};

// Returns whether a field's location is a --set flag rather than a file.
inline bool is_override(const Location& where) { return where.file.starts_with("--set "); }

}  // namespace dnv2::spec
