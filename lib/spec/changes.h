#pragma once

#include <string>
#include <vector>

namespace dnv2::spec {

// How two experiments differ.
struct Changes {
  // One for each field, such as "modified: training_config.num_epochs: 20 -> 30".
  std::vector<std::string> lines;
  // The same without those that no model depends on, nor the paths of files.
  std::vector<std::string> weighty_lines;
  bool names_other_pretrained_file = false;
  // These go by the settings in effect, with the recipe's.
  bool moves_learning_rate = false;
  bool alters_map = false;   // of one and the same model
  bool alters_cost = false;  // likewise
};

// Of two Source::text. With `any_length`, num_epochs is not weighty.
Changes compare_specs(const std::string& before, const std::string& after, bool any_length = false);

}  // namespace dnv2::spec
