// dataset_convert: labels to TAO's record shards.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "dataset/annotations.h"
#include "spec/convert.h"

namespace dnv2::dataset {

struct ConvertOptions {
  // Shards are named PREFIX-fold-FFF-of-PPP-shard-SSSSS-of-NNNNN.
  std::filesystem::path output_prefix;
  // The fold that the sample modifier leaves alone.
  std::optional<int> validation_fold;
};

// How many objects of each class were written.
using ObjectCounts = std::map<std::string, std::int64_t>;

// Writes the shards, and PREFIX_warning.json if any box was skipped, in place of those that an
// earlier run left under this prefix. Mistakes in the dataset are gathered in one InputError, which
// is thrown before any file is touched.
ObjectCounts convert(const spec::Convert& spec, const ConvertOptions& options);

// The second half of convert(), for labels that have been read without an error.
ObjectCounts write_records(const Annotations& annotations, const Findings& findings,
                           const spec::Convert& spec, const ConvertOptions& options);

}  // namespace dnv2::dataset
