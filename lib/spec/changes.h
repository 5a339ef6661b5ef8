#pragma once

#include <string>
#include <vector>

namespace dnv2::spec {

// How two experiments differ.
struct Changes {
  // One line per changed field, such as "modified: training_config.num_epochs: 20 -> 30".
  std::vector<std::string> lines;
  // The lines for fields that affect the trained model, which excludes file paths.
  std::vector<std::string> model_lines;
  bool names_other_pretrained_file = false;
  // The flags below compare the settings in effect, after the recipe is applied.
  bool alters_learning_rate = false;
  bool alters_map = false;   // the same model could get a different mAP
  bool alters_cost = false;  // the same model could get a different cost
};

// Compares two Source::text strings. With `any_length`, model_lines ignores num_epochs.
Changes compare_specs(const std::string& before, const std::string& after, bool any_length = false);

}  // namespace dnv2::spec
