#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "base/text.h"
#include "spec/class_names.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

SizeFilter to_size_filter(const tao::LossMaskConfig::DimensionsFilter& config) {
  const auto upper_bound = [](float value) { return value == 0 ? kUnbounded : value; };
  return {config.min_width(), config.min_height(), upper_bound(config.max_width()),
          upper_bound(config.max_height())};
}

WindowFilter to_window_filter(const tao::LossMaskConfig::CropFilter& config) {
  const Box window{config.crop_left(), config.crop_top(), config.crop_right(),
                   config.crop_bottom()};
  if (window.x1 == 0 || window.y1 == 0 || window.x2 == 0 || window.y2 == 0) return {};
  return {window};
}

// Resolves a filter's names to the classes in the records. A value of target_class_mapping stands
// for all the keys that map to it, and any other name for itself.
NameFilter to_name_filter(const tao::LossMaskConfig::SourceClassFilter& config,
                          const tao::DatasetConfig& dataset) {
  NameFilter filter;
  if (config.source_class_names().empty()) {
    for (const auto& [key, target] : dataset.target_class_mapping()) {
      filter.names.insert(ascii_lower(key));
    }
  }
  for (const std::string& name : config.source_class_names()) {
    bool is_mapped_to = false;
    for (const auto& [key, target] : dataset.target_class_mapping()) {
      if (ascii_lower(target) != ascii_lower(name)) continue;
      filter.names.insert(ascii_lower(key));
      is_mapped_to = true;
    }
    if (!is_mapped_to) filter.names.insert(ascii_lower(name));
  }
  return filter;
}

std::vector<int> classes_of_mask(const tao::LossMaskConfig::Mask& mask, const ClassNames& classes) {
  std::vector<int> indices;
  if (mask.target_class_names().empty()) {
    indices.resize(classes.all().size());
    std::iota(indices.begin(), indices.end(), 0);
  }
  for (const std::string& name : mask.target_class_names()) {
    if (const auto index = classes.index_of(name)) indices.push_back(*index);
  }
  return indices;
}

MaskRule to_mask_rule(const tao::LossMaskConfig::Mask& mask, const tao::DatasetConfig& dataset,
                      const ClassNames& classes) {
  const auto applies_to = [&names = mask.objective_names()](const char* objective) {
    return names.empty() || std::ranges::count(names, objective) > 0;
  };
  MaskRule rule{.classes = classes_of_mask(mask, classes),
                .masks_cov = applies_to("cov"),
                .masks_bbox = applies_to("bbox")};
  const auto& filter = mask.label_filter();
  if (filter.has_bbox_dimensions_label_filter()) {
    rule.filter = to_size_filter(filter.bbox_dimensions_label_filter());
  } else if (filter.has_bbox_crop_label_filter()) {
    rule.filter = to_window_filter(filter.bbox_crop_label_filter());
  } else {
    rule.filter = to_name_filter(filter.source_class_label_filter(), dataset);
  }
  return rule;
}

}  // namespace

LossMasks translate(const tao::LossMaskConfig& config, const tao::DatasetConfig& dataset,
                    const ClassNames& classes) {
  LossMasks masks{.multiplier = config.mask_multiplier(),
                  .preserve_ground_truth = config.preserve_ground_truth()};
  for (const auto& mask : config.objective_label_filter_configs()) {
    masks.rules.push_back(to_mask_rule(mask, dataset, classes));
  }
  return masks;
}

}  // namespace dnv2::spec
