// Keeps frames in their folds when a dataset is converted again, so that a frame that has trained
// is never validated on.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "data/labels/annotations.h"
#include "data/records/manifest.h"
#include "spec/convert.h"

namespace dnv2::data {

// What the records under a prefix hand on to the next conversion. For those without a manifest it
// is read from the shards, and they count as trained.
struct Inheritance {
  std::optional<std::string> split_settings;  // if they are known
  std::map<std::string, int> folds;           // by frame id
  bool has_trained = false;
  std::optional<std::set<std::string>> optional_classes;
};

Inheritance inheritance_of(const RecordSet& records, const spec::Convert& spec);

// Moves frames back to their earlier folds. New settings draw a new split, but for records that
// have trained they are an InputError.
LastingSplit keep_earlier_folds(Annotations& annotations, const spec::Convert& spec,
                                const Inheritance& earlier);

}  // namespace dnv2::data
