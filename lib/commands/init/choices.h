// Chooses training settings for a dataset. docs/datasets.md#what-init-chooses gives the rules.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "base/geometry.h"
#include "commands/init/training_plan.h"
#include "data/labels/annotations.h"
#include "image/pixel_range.h"

namespace dnv2::init {

// KITTI's name for a region that nobody labelled.
inline constexpr const char* kUnlabelledRegion = "dontcare";

struct ChosenClass {
  std::string name;
  std::size_t training_boxes = 0;
  std::size_t validation_boxes = 0;
  double weight = 1;              // the class's class_weight, used only by TAO's recipe
  double fraction_too_small = 0;  // fraction of training boxes smaller than a cell
};

struct Choices {
  std::vector<ChosenClass> classes;  // in the order of the model's outputs
  bool has_unlabelled_regions = false;
  std::string image_extension;
  std::optional<image::PixelRange> pixel_range;  // the values in use, if the images have 16 bits
  int stride = 0;                                // the network's stride
  Size input;
  bool tiles =
      false;      // whether images keep their own scale, and are seen in parts of the input's size
  int crops = 1;  // how many such parts a typical image has
  Size smallest_box;  // in pixels of the input; smaller boxes are dropped
  TrainingPlan plan;
  std::map<std::string, std::uint32_t> category_ids;  // those of a COCO file, by class
};

// Chooses the settings, and warns about each class that is likely to score badly. Throws InputError
// if the training or the validation frames have no box. `names` gives the classes' spelling and
// order. A class without a training box is left out, unless that would change another's number and
// `keeps_numbers` is set.
Choices choose_settings(const std::vector<data::AnnotatedFrame>& training,
                        const std::vector<data::AnnotatedFrame>& validation,
                        const std::vector<std::string>& names, bool keeps_numbers,
                        const Wishes& wishes);

}  // namespace dnv2::init
