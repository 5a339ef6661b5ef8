// dataset_convert: labels to TAO's record shards.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "data/labels/annotations.h"
#include "data/records/manifest.h"
#include "spec/convert.h"

namespace dnv2::data {

struct ConvertOptions {
  // Shards are named PREFIX-fold-FFF-of-PPP-shard-SSSSS-of-NNNNN.
  std::filesystem::path output_prefix;
  // The fold that the sample modifier leaves alone.
  std::optional<int> validation_fold;
  bool is_quiet = false;  // leaves out TAO's pages of shards and counts
};

// How many objects of each class were written.
using ObjectCounts = std::map<std::string, std::int64_t>;

// The first half of convert(): it reads the labels, logs the warnings and throws the mistakes.
Annotations read_for_conversion(const spec::Convert& spec, const ConvertOptions& options,
                                LabelDiagnostics& diagnostics);

// Writes the shards, their manifest, and PREFIX_warning.json if any box was skipped, in place of
// those that an earlier run left under this prefix. Mistakes in the dataset are gathered in one
// InputError. After that or any other failure, the earlier records are as they were.
ObjectCounts convert(const spec::Convert& spec, const ConvertOptions& options);

// The second half of convert(), for labels that have been read without an error, after they were
// stamped. The caller holds the records' lock. The annotations end up in the folds as written.
ObjectCounts write_records(Annotations& annotations, const LabelStamp& stamp,
                           const LabelDiagnostics& diagnostics, const spec::Convert& spec,
                           const ConvertOptions& options);

}  // namespace dnv2::data
