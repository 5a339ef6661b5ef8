// The frames that an experiment trains or validates on, read from its records.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/geometry.h"
#include "base/ignored_box.h"
#include "data/labels/annotations.h"
#include "image/image_files.h"
#include "spec/experiment.h"

namespace dnv2::data {

enum class Split { kTraining, kValidation };

// Returns "training" or "validation".
std::string_view split_name(Split split);

struct Frame {
  std::string image_path;
  Size size;                              // after applying the EXIF orientation
  std::vector<LabelledBox> boxes;         // labels of mapped classes, in image pixels, unclipped
  std::vector<spec::MaskRegion> regions;  // loss-mask regions, in image pixels, unclipped
  int source = 0;       // an index in the spec's data_sources; 0 for validation_data_source
  float weight = 1;     // multiplies the frame's cost
  int orientation = 1;  // EXIF orientation of the stored pixels
  // The crowds and difficult objects of mapped classes, in image pixels. `boxes` omits them.
  std::vector<IgnoredBox> ignored;
};

inline image::ImageFile image_of(const Frame& frame, const spec::Preprocessing& preprocessing) {
  return {frame.image_path, frame.size, frame.orientation, preprocessing.pixel_range};
}

enum class ImageUse { kTraining, kPixels, kLabelsOnly };

// Loads a split's frames, ordered by source, file name and record, after reconverting any records
// whose labels have changed. Logs their number and any warnings, and throws InputError if there are
// none or they are unusable. Except with kLabelsOnly, each shard's first image must exist. With
// kTraining, a class that is not mapped, masked, optional or declared as background is an error.
std::vector<Frame> load_split(const spec::Experiment& experiment, Split split,
                              ImageUse image_use = ImageUse::kPixels);

// Returns labelled images as frames to score, as load_split() would if they were in records. Their
// names start at `root`.
std::vector<Frame> frames_to_score(const spec::Experiment& experiment,
                                   std::span<const AnnotatedFrame> annotated,
                                   const std::filesystem::path& root);

}  // namespace dnv2::data
