// loss_mask_label_filter: the cells that count less, or not at all, in the cost.
#pragma once

#include <limits>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/geometry.h"

namespace dnv2::spec {

inline constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// Selects a class's own boxes by their size in the network's input. The bounds are inclusive.
struct SizeFilter {
  float min_width = 0;
  float min_height = 0;
  float max_width = kUnbounded;
  float max_height = kUnbounded;
};

// Selects a class's own boxes that overlap a window of the network's input.
struct WindowFilter {
  Box window{-kUnbounded, -kUnbounded, kUnbounded, kUnbounded};
};

// Selects boxes of any class, even one that is not trained, by their lower-case name in the
// records.
struct NameFilter {
  std::set<std::string, std::less<>> names;
};

struct MaskRule {
  std::variant<SizeFilter, WindowFilter, NameFilter> filter;
  std::vector<int> classes;  // the classes whose costs are masked, by index
  bool masks_cov = true;
  bool masks_bbox = true;
};

struct LossMasks {
  std::vector<MaskRule> rules;
  float multiplier = 0;
  bool preserve_ground_truth = false;
};

// A box that a NameFilter selected while the records were read, when its class name was known.
struct MaskRegion {
  int rule = 0;  // an index in LossMasks::rules
  Box box;

  bool operator==(const MaskRegion&) const = default;
};

}  // namespace dnv2::spec
