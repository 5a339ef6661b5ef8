// Makes sure that the records which a training spec names are complete and up to date.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "spec/experiment.h"

namespace dnv2::data {

struct SourceFile {
  std::filesystem::path path;
  // The classes that a spec may omit without listing them as background; if absent, any class.
  std::optional<std::set<std::string>> optional_classes;
};

// Returns the sorted files that match tfrecords_path, after reconverting any records whose labels
// have changed. Throws InputError if a shard is missing, or a conversion was interrupted.
std::vector<SourceFile> find_fresh_records(const spec::DataSource& source);

// Marks the records as trained on, so that no later conversion moves a frame to validation.
void mark_trained(const spec::Dataset& dataset);

}  // namespace dnv2::data
