#include "spec/recorded.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "base/text.h"
#include "spec/recipe.h"
#include "spec/resolved.h"
#include "spec/translate.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {
namespace {

constexpr int kLargestImpliedBatch = 8;

constexpr std::array<std::array<int, 3>, 8> kPalette = {{{0, 220, 0},
                                                         {255, 40, 40},
                                                         {40, 120, 255},
                                                         {255, 220, 0},
                                                         {255, 0, 255},
                                                         {0, 230, 230},
                                                         {255, 140, 0},
                                                         {150, 80, 255}}};

tao::ClassHandler implied_handler(const tao::Experiment& trained, int class_index) {
  const std::string& name = trained.cost_function_config().target_classes(class_index).name();
  tao::ClassHandler handler;
  for (const auto& [key, entry] : trained.postprocessing_config().target_class_config()) {
    if (ascii_lower(key) == ascii_lower(name)) {
      *handler.mutable_clustering_config() = entry.clustering_config();
    }
  }
  // Resets the fields that would repeat warnings which training has already logged.
  tao::ClusteringConfig& clustering = *handler.mutable_clustering_config();
  clustering.set_dbscan_min_samples(std::max(clustering.dbscan_min_samples(), 1.0F));
  clustering.clear_neighborhood_size();
  if (clustering.clustering_algorithm() == tao::ClusteringConfig::NMS)
    clustering.clear_dbscan_confidence_threshold();

  const auto [red, green, blue] = kPalette.at(class_index % kPalette.size());
  handler.mutable_bbox_color()->set_r(red);
  handler.mutable_bbox_color()->set_g(green);
  handler.mutable_bbox_color()->set_b(blue);
  return handler;
}

}  // namespace

std::optional<BoxCoding> recorded_box_coding(const std::string& recorded) {
  const tao::Experiment trained = parse_resolved(recorded);
  const auto& bbox = trained.model_config().objective_set().bbox();
  if (bbox.scale() > 0) return BoxCoding{bbox.scale(), bbox.offset()};
  return std::nullopt;
}

std::optional<Preprocessing> recorded_preprocessing(const std::string& recorded) {
  const tao::Experiment trained = parse_resolved(recorded);
  if (!trained.augmentation_config().has_preprocessing()) return std::nullopt;
  Preprocessing preprocessing = translate(trained.augmentation_config()).preprocessing;
  preprocessing.resizes_on_reading = resizes_on_reading(trained.extensions());
  preprocessing.tiles = trained.extensions().tiles();
  return preprocessing;
}

std::map<std::string, std::uint32_t> recorded_category_ids(const std::string& recorded) {
  const tao::Experiment trained = parse_resolved(recorded);
  std::map<std::string, std::uint32_t> ids;
  for (const auto& [name, id] : trained.extensions().coco_category_ids())
    ids[ascii_lower(name)] = id;
  return ids;
}

std::optional<PixelRange> recorded_pixel_range(const std::string& recorded) {
  const std::optional<PixelRange> range = pixel_range_of(parse_resolved(recorded));
  if (range && (range->min < 0 || range->min >= range->max || range->max > PixelRange{}.max)) {
    throw InputError("the pixel_range recorded in the model is damaged; copy the file again");
  }
  return range;
}

void warn_about_clustering_for(const std::string& recorded, ClusteringAlgorithm algorithm,
                               const Location& where, std::string_view remedy) {
  if (algorithm == ClusteringAlgorithm::kNms ||
      parse_resolved(recorded).extensions().recipe() != tao::ExperimentExtensions::MODERN) {
    return;
  }
  log::warning(
      "{}: the model learnt by the MODERN recipe, and marks too few cells for DBSCAN, which will "
      "lose small objects; {}",
      where.text(), remedy);
}

std::string implied_inference_spec(const std::string& recorded, Size input_size, int channels) {
  const tao::Experiment trained = with_recipe(parse_resolved(recorded));
  tao::Inference spec;
  tao::InferencerConfig& inferencer = *spec.mutable_inferencer_config();
  inferencer.set_image_width(input_size.width);
  inferencer.set_image_height(input_size.height);
  inferencer.set_image_channels(channels);
  const auto trained_batch = static_cast<int>(trained.training_config().batch_size_per_gpu());
  inferencer.set_batch_size(std::clamp(trained_batch, 1, kLargestImpliedBatch));

  tao::BboxHandlerConfig& outputs = *spec.mutable_bbox_handler_config();
  outputs.set_kitti_dump(true);
  outputs.set_overlay_linewidth(2);
  for (int i = 0; i < trained.cost_function_config().target_classes_size(); ++i) {
    const std::string& name = trained.cost_function_config().target_classes(i).name();
    inferencer.add_target_classes(name);
    (*outputs.mutable_classwise_bbox_handler_config())[name] = implied_handler(trained, i);
  }
  return print_spec(spec);
}

}  // namespace dnv2::spec
