// Makes sure that the records which a training spec names are whole, and up to date.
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
  // The classes that a spec may leave out without saying so. Absent if it may leave out any.
  std::optional<std::set<std::string>> optional_classes;
};

// The files that match the source's pattern, in order, after converting again any records whose
// labels have changed. Throws InputError if a shard is missing, or a conversion was cut short.
std::vector<SourceFile> find_fresh_records(const spec::DataSource& source);

// From now on, no conversion moves these records' frames from training to validation.
void mark_trained(const spec::Dataset& dataset);

}  // namespace dnv2::data
