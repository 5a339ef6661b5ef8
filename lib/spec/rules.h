// The checks of a parsed spec. check_fields() must run before the others.
#pragma once

#include <string_view>

#include "spec/reflection.h"
#include "spec/spec_diagnostics.h"
#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

// The key in classwise_bbox_handler_config that applies to the classes not listed.
inline constexpr std::string_view kDefaultHandler = "default";

// Checks each field against its Rule from proto/tao/common.proto, at any depth. Afterwards each
// valid number is finite, and each valid integer fits an int unless its rule allows more.
void check_fields(const Message& block, const FieldRef& at);

// Checks the rules that span several fields.
void check_rules(const tao::Experiment& spec, const FieldRef& root);
void check_rules(const tao::Convert& spec, const FieldRef& root);
void check_rules(const tao::Inference& spec, const FieldRef& root);

// Warns about numbers that are legal, but almost surely not what the spec's author meant.
void warn_about_values(const tao::Experiment& spec, const FieldRef& root);
void warn_about_values(const tao::Convert& spec, const FieldRef& root);
void warn_about_values(const tao::Inference& spec, const FieldRef& root);

// Warns about likely mistakes in the paths and names in `block`, at any depth.
void warn_about_texts(const Message& block, const FieldRef& at);

// These check the model's and the classes' settings, in model_rules.cpp and class_rules.cpp.
void check_model(const tao::ModelConfig& model, const FieldRef& at);
void check_classes(const tao::Experiment& spec, const FieldRef& root);

void require_runnable_model(const tao::InferencerConfig& inferencer, const FieldRef& at);

// Requires the field `low` of the block `at` to be at most the field `high`.
template <typename Number>
void check_order(const FieldRef& at, std::string_view low, Number low_value, std::string_view high,
                 Number high_value) {
  if (low_value > high_value && (at / high).is_valid()) {
    (at / low).error("{} is above {}, which is {}", low_value, high, high_value);
  }
}

void check_channels(int channels, const FieldRef& at);
void note_dbscan_fields(const tao::ClusteringConfig& clustering, const FieldRef& at);

// Refuses a --set of NMS's fields under DBSCAN. This is not for export, which always uses NMS.
void refuse_nms_overrides(const tao::ClusteringConfig& clustering, const FieldRef& at);

}  // namespace dnv2::spec
