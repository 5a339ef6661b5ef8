#pragma once

#include <nlohmann/json.hpp>

#include <algorithm>
#include <string>

#include "base/geometry.h"
#include "spec/experiment.h"

namespace dnv2::test {

// Returns the box made of four numbers of a JSON list, starting at index `first`.
inline Box box_from(const nlohmann::json& list, int first = 0) {
  return {list[first], list[first + 1], list[first + 2], list[first + 3]};
}

inline int class_index(const spec::Experiment& experiment, const std::string& name) {
  const auto& classes = experiment.classes;
  return static_cast<int>(std::ranges::find(classes, name, &spec::TargetClass::name) -
                          classes.begin());
}

// Returns the experiment that a test case in rasterizer.json describes.
inline spec::Experiment rasterizer_experiment(const nlohmann::json& vector) {
  spec::Experiment experiment;
  experiment.augmentation.preprocessing.output_size = {vector["input_size"][0],
                                                       vector["input_size"][1]};
  experiment.model.box_coding = {vector["bbox_scale"], vector["bbox_offset"]};
  experiment.deadzone_radius = vector["deadzone_radius"];
  for (const auto& [name, config] : vector["classes"].items()) {
    experiment.classes.push_back(
        {.name = name,
         .ellipse = {config["cov_center_x"], config["cov_center_y"], config["cov_radius_x"],
                     config["cov_radius_y"], config["bbox_min_radius"]}});
  }
  return experiment;
}

}  // namespace dnv2::test
