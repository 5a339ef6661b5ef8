// Converts a dataset's labels to shards of TAO's records, for dataset_convert.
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
  // The validation fold, which sample_modifier_config does not rebalance.
  std::optional<int> validation_fold;
  bool is_quiet = false;  // omits the TAO-style log of shards and object counts
};

// How many objects of each class were written.
using ObjectCounts = std::map<std::string, std::int64_t>;

// Reads the labels, logs their warnings, and throws their errors: the first half of convert().
Annotations read_for_conversion(const spec::Convert& spec, const ConvertOptions& options,
                                LabelDiagnostics& diagnostics);

// Writes the shards, their manifest, and PREFIX_warning.json if any box was skipped, replacing an
// earlier run's files with this prefix. All mistakes in the dataset are thrown in one InputError.
// Any failure leaves the earlier records unchanged.
ObjectCounts convert(const spec::Convert& spec, const ConvertOptions& options);

// Writes the records: the second half of convert(). `stamp` must predate reading the labels, and
// the caller must hold the records' lock. Moves `annotations` into the folds that were written.
ObjectCounts write_records(Annotations& annotations, const LabelStamp& stamp,
                           const LabelDiagnostics& diagnostics, const spec::Convert& spec,
                           const ConvertOptions& options);

}  // namespace dnv2::data
