// Keeps frames in their folds when a dataset is converted again, so that a frame that was trained
// on never ends up in the validation set.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "data/labels/annotations.h"
#include "data/records/manifest.h"
#include "spec/convert.h"
#include "spec/experiment.h"

namespace dnv2::data {

// What a new conversion keeps from the existing records with its prefix. If those have no manifest,
// it is read from their shards, and they are assumed to have been trained on.
struct EarlierConversion {
  std::optional<std::string> split_settings;  // absent if there is no manifest
  std::map<std::string, int> folds;           // each frame's fold, by frame id
  bool has_trained = false;
  std::optional<std::set<std::string>> optional_classes;
};

EarlierConversion read_earlier_conversion(const RecordSet& records, const spec::Convert& spec);

// Returns the folds of the records that a run has trained on, or none if those are gone. Unlike
// loading them, it never converts them again.
EarlierConversion conversion_behind(const spec::DataSource& source);

// Moves frames back to their earlier folds, and new frames to the earlier fold of their scene.
// Changed split settings give a new split, but throw InputError if that would move frames of
// records that have been trained on.
StableSplit keep_earlier_folds(Annotations& annotations, const spec::Convert& spec,
                               const EarlierConversion& earlier);

}  // namespace dnv2::data
