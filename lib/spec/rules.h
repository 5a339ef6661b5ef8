// The rules that span several fields. Each function runs after check_fields().
#pragma once

#include <string_view>

#include "spec/spec_diagnostics.h"
#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

// The key in classwise_bbox_handler_config that applies to the classes not listed.
inline constexpr std::string_view kDefaultHandler = "default";

void check_rules(const tao::Experiment& spec, const FieldRef& root);
void check_rules(const tao::Convert& spec, const FieldRef& root);
void check_rules(const tao::Inference& spec, const FieldRef& root);

// The parts of an experiment's rules that have files of their own.
void check_model(const tao::ModelConfig& model, const FieldRef& at);
void check_classes(const tao::Experiment& spec, const FieldRef& root);
void check_loss_masks(const tao::Experiment& spec, const FieldRef& root);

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

}  // namespace dnv2::spec
