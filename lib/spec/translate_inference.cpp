#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/text.h"
#include "spec/class_names.h"
#include "spec/rules.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

Clustering to_inference_clustering(const tao::ClassHandler& handler) {
  Clustering clustering = translate(handler.clustering_config());
  if (clustering.dbscan_confidence_threshold == 0) {
    clustering.dbscan_confidence_threshold = handler.confidence_threshold();
  }
  return clustering;
}

// The entries of classwise_bbox_handler_config, by lower-case key.
using Handlers = std::map<std::string, tao::ClassHandler, std::less<>>;

InferenceClass to_inference_class(const std::string& name, const Handlers& handlers) {
  auto entry = handlers.find(ascii_lower(name));
  const bool has_own_entry = entry != handlers.end();
  if (!has_own_entry) entry = handlers.find(kDefaultHandler);
  // A class with neither its own entry nor a "default" one is never output, so needs no settings.
  if (entry == handlers.end()) return {.name = name, .label = name};

  const tao::ClassHandler& handler = entry->second;
  const auto& color = handler.bbox_color();
  return {.name = name,
          .label = has_own_entry && !handler.output_map().empty() ? handler.output_map() : name,
          .clustering = to_inference_clustering(handler),
          .confidence_model = handler.confidence_model() == "mean_cov"
                                  ? ConfidenceModel::kMean
                                  : ConfidenceModel::kAggregate,
          .color = {static_cast<std::uint8_t>(color.r()), static_cast<std::uint8_t>(color.g()),
                    static_cast<std::uint8_t>(color.b())}};
}

}  // namespace

Inference translate(const tao::Inference& spec, Source source) {
  const auto& inferencer = spec.inferencer_config();
  const auto& outputs = spec.bbox_handler_config();
  Inference inference{.source = std::move(source),
                      .model = inferencer.tlt_config().model(),
                      .input_size = {inferencer.image_width(), inferencer.image_height()},
                      .channels = inferencer.image_channels(),
                      .stride = inferencer.stride(),
                      .batch_size = inferencer.batch_size(),
                      .gpu_index = inferencer.gpu_index(),
                      .writes_labels = outputs.kitti_dump(),
                      .writes_overlays = !outputs.disable_overlay(),
                      .line_width = std::max(outputs.overlay_linewidth(), 1)};

  Handlers handlers;
  for (const auto& [key, handler] : outputs.classwise_bbox_handler_config()) {
    handlers[ascii_lower(key)] = handler;
  }
  ClassNames classes;
  for (const std::string& name : inferencer.target_classes()) {
    classes.add(name);
    inference.classes.push_back(to_inference_class(name, handlers));
  }
  ClassNames reported;
  for (const std::string& name : outputs.postproc_classes().empty() ? inferencer.target_classes()
                                                                    : outputs.postproc_classes()) {
    if (reported.add(name)) inference.reported_classes.push_back(*classes.index_of(name));
  }
  return inference;
}

}  // namespace dnv2::spec
