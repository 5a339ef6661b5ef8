// The frames that an experiment trains or validates on, read from its records.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/geometry.h"
#include "spec/experiment.h"

namespace dnv2::data {

enum class Split { kTraining, kValidation };

// "training" or "validation".
std::string_view split_name(Split split);

struct Frame {
  std::string image_path;
  Size size;                              // upright
  std::vector<LabelledBox> boxes;         // of the mapped classes, in the image's pixels, unclipped
  std::vector<spec::MaskRegion> regions;  // likewise
  int source = 0;       // an index in the spec's data_sources; 0 for validation_data_source
  float weight = 1;     // of its cost
  int orientation = 1;  // EXIF's code for the turn that sets the stored pixels upright
};

enum class ImageUse { kLearning, kPixels, kLabelsOnly };

// Frames come in the order of the sources, then of the file names, then of the records. Logs their
// number and any warnings. Throws InputError if there are none, or if they cannot be used.
// Records whose labels have changed are converted again. Unless the use is kLabelsOnly, the first
// image of each shard must exist. With kLearning, no class may become background unawares.
std::vector<Frame> load_split(const spec::Experiment& experiment, Split split,
                              ImageUse image_use = ImageUse::kPixels);

}  // namespace dnv2::data
