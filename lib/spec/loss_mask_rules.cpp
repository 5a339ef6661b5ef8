#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "spec/class_names.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

// Requires the field `low` to be below the field `high`, unless either is 0, which means unset.
void check_interval(const FieldRef& at, std::string_view low, float low_value,
                    std::string_view high, float high_value) {
  if (low_value != 0 && high_value != 0 && low_value >= high_value && (at / high).is_valid()) {
    (at / low).error("{} must be below {}, which is {}", low_value, high, high_value);
  }
}

void check_label_filter(const tao::LossMaskConfig::LabelFilter& filter, const FieldRef& at) {
  const FieldRef by_size = at / "bbox_dimensions_label_filter";
  const auto& size = filter.bbox_dimensions_label_filter();
  check_interval(by_size, "min_width", size.min_width(), "max_width", size.max_width());
  check_interval(by_size, "min_height", size.min_height(), "max_height", size.max_height());

  const FieldRef by_crop = at / "bbox_crop_label_filter";
  const auto& crop = filter.bbox_crop_label_filter();
  check_interval(by_crop, "crop_left", crop.crop_left(), "crop_right", crop.crop_right());
  check_interval(by_crop, "crop_top", crop.crop_top(), "crop_bottom", crop.crop_bottom());
  const std::array edges{crop.crop_left(), crop.crop_right(), crop.crop_top(), crop.crop_bottom()};
  if (const auto zeros = std::ranges::count(edges, 0.0F); zeros > 0 && zeros < std::ssize(edges)) {
    by_crop.warning("selects every box, since an edge is 0; for the input's own edge, write -1");
  }
}

}  // namespace

void check_loss_masks(const tao::Experiment& spec, const FieldRef& root) {
  ClassNames mapped;
  if (!(root / "dataset_config" / "target_class_mapping").is_valid()) mapped.mark_incomplete();
  for (const auto& [key, target] : in_key_order(spec.dataset_config().target_class_mapping())) {
    mapped.add(target);
  }

  const auto& masks = spec.loss_mask_label_filter().objective_label_filter_configs();
  if (masks.empty() && (spec.loss_mask_label_filter().mask_multiplier() != 0 ||
                        spec.loss_mask_label_filter().preserve_ground_truth())) {
    (root / "loss_mask_label_filter").no_effect("it has no objective_label_filter_configs");
  }
  for (int i = 0; i < masks.size(); ++i) {
    const FieldRef at = (root / "loss_mask_label_filter" / "objective_label_filter_configs")[i];
    check_label_filter(masks[i].label_filter(), at / "label_filter");
    for (const std::string& name : masks[i].target_class_names()) {
      if (!mapped.is_unknown(name)) continue;
      (at / "target_class_names")
          .error("{:?} is not among the values of target_class_mapping{}", name, mapped.hint(name));
    }
  }
}

}  // namespace dnv2::spec
