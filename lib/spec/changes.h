#pragma once

#include <string>
#include <vector>

namespace dnv2::spec {

// How two experiments differ.
struct Changes {
  // One line per changed field, such as "modified: training_config.num_epochs: 20 -> 30".
  std::vector<std::string> lines;
  // The subset of `lines` for fields that affect the trained model. File paths do not count.
  std::vector<std::string> model_lines;
  bool names_other_pretrained_file = false;
  // The flags below compare the settings in effect, after the recipe is applied.
  bool alters_learning_rate = false;
  bool alters_map = false;   // whether the change could alter the same model's mAP
  bool alters_cost = false;  // whether the change could alter the same model's cost
};

// Compares two specs given as Source::text. With `any_length`, model_lines ignores num_epochs.
Changes compare_specs(const std::string& before, const std::string& after, bool any_length = false);

}  // namespace dnv2::spec
