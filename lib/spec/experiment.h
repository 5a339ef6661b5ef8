// A validated experiment spec. Defaults are filled in, and what the text spreads over five
// per-class tables is gathered in TargetClass. Names follow TAO's fields.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/geometry.h"
#include "base/network_terms.h"
#include "base/pixel_range.h"
#include "model/backbones/design.h"
#include "spec/clustering.h"
#include "spec/source.h"

namespace dnv2::spec {

// One entry of data_sources. With paths_relative_to_spec, the paths are absolute. Otherwise they
// are as the user wrote them, and lib/data resolves relative ones.
struct DataSource {
  std::string tfrecords_path;
  std::string image_directory_path;
  Location tfrecords_location;
  Location image_directory_location;
  float weight = 1;  // multiplies the cost of this source's images
};

// Whether training samples every frame, or every data source, equally often.
enum class Sampling { kEachFrame, kEachSource };

struct Dataset {
  std::vector<DataSource> sources;
  std::optional<int> validation_fold;
  std::optional<DataSource> validation_source;
  std::string image_extension;  // the extension has no leading dot
  // Maps a lower-case class name in the records to an index in Experiment::classes.
  std::map<std::string, int, std::less<>> class_mapping;
  // Lower-case names of classes in the records that are left out of training on purpose.
  std::set<std::string, std::less<>> background_classes;
  Sampling sampling = Sampling::kEachFrame;

  bool has_validation() const { return validation_fold || validation_source; }
};

// Limits for a resize that keeps the aspect ratio, and makes the image as large as both allow.
struct SideLengths {
  int shorter = 0;
  int longer = 0;
};

// How an image is resized and cropped to the network's input.
struct Preprocessing {
  Size output_size;
  int channels = 3;
  bool auto_resize = false;
  std::optional<SideLengths> resize_to;  // these limits are never set with `auto_resize`
  // The corner of the crop window, after scaling. The window has `output_size`.
  int crop_left = 0;
  int crop_top = 0;
  float scale_width = 1;
  float scale_height = 1;
  float min_bbox_width = 0;
  float min_bbox_height = 0;
  // How 16-bit images are reduced to 8 bits. If absent, they keep their high byte.
  std::optional<PixelRange> pixel_range;
  // Whether an image is resized as it is read, as DeepStream would. Otherwise the device does it,
  // by TAO's formula, which shifts the image by a fraction of a pixel.
  bool resizes_on_reading = false;
  // Whether the network sees an image at its own scale, a part at a time. Nothing above then
  // resizes, scales or crops it.
  bool tiles = false;
};

// Returns the same input, for seeing images in tiles.
inline Preprocessing in_tiles(const Preprocessing& whole) {
  return {.output_size = whole.output_size,
          .channels = whole.channels,
          .min_bbox_width = whole.min_bbox_width,
          .min_bbox_height = whole.min_bbox_height,
          .pixel_range = whole.pixel_range,
          .tiles = true};
}

// Returns the size of all that the network sees of an image: its input or, in tiles, the image.
inline Size view_size(const Preprocessing& preprocessing, Size image) {
  return preprocessing.tiles ? image : preprocessing.output_size;
}

// Returns the size that an image is resized to, before it is scaled, cropped and augmented.
inline Size content_size(const Preprocessing& preprocessing, Size image) {
  if (preprocessing.auto_resize) return preprocessing.output_size;
  if (!preprocessing.resize_to) return image;

  // Use integers, so that rounding cannot leave the side that reaches its limit one pixel short.
  const auto [shorter, longer] = std::minmax(image.width, image.height);
  const SideLengths wanted = *preprocessing.resize_to;
  const auto resized = [&](std::int64_t side) {
    const std::int64_t length =
        std::min(side * wanted.shorter / shorter, side * wanted.longer / longer);
    return std::max(static_cast<int>(length), 1);
  };
  return {resized(image.width), resized(image.height)};
}

enum class Zooming {
  kAnywhere,  // zooms by a uniformly drawn factor, about a random point
  kCentered,  // zooms by a log-uniform factor, about the centre
};

struct SpatialAugmentation {
  float hflip_probability = 0;
  float vflip_probability = 0;
  float zoom_min = 1;
  float zoom_max = 1;
  float translate_max_x = 0;
  float translate_max_y = 0;
  float rotate_rad_max = 0;
  float rotate_probability = 1;
  Zooming zooming = Zooming::kAnywhere;
};

struct ColorAugmentation {
  float color_shift_stddev = 0;
  float hue_rotation_max = 0;  // the largest hue rotation, in degrees
  float saturation_shift_max = 0;
  float contrast_scale_max = 0;
  float contrast_center = 0;
};

struct Augmentation {
  Preprocessing preprocessing;
  SpatialAugmentation spatial;
  ColorAugmentation color;
  int mosaic_epochs = 0;  // in these first epochs, each input is a mosaic of four frames
};

// How a box is encoded: the distances from a cell's corner plus `offset` to the box's edges,
// divided by `scale`.
struct BoxCoding {
  float scale = 35;
  float offset = 0.5F;

  bool operator==(const BoxCoding&) const = default;
};

struct Model : backbones::Design {
  // The pretrained model's path or hf:// address; empty if there is none.
  std::filesystem::path pretrained_model_file;
  bool load_graph = false;
  bool allow_loaded_model_modification = false;
  bool freeze_pretrained_layers = false;
  BoxCoding box_coding;
  bool trains_in_float16 = false;
};

// One class's weights in the cost, as written in the spec: they are not normalised.
struct ClassCost {
  float class_weight = 1;
  float coverage_foreground_weight = 0.05F;
  PerObjective initial_weight{1, 10};
  PerObjective weight_target{1, 10};
};

struct CoverageEllipse {
  float center_x = 0.5F;
  float center_y = 0.5F;
  float radius_x = 1;
  float radius_y = 1;
  float min_radius = 1;
  bool keeps_shape = true;  // whether both radii grow by the same factor to reach `min_radius`
};

struct ClassEvaluation {
  float minimum_overlap = 0.5F;
  Size minimum_size;
  Size maximum_size{9999, 9999};
};

struct TargetClass {
  std::string name;
  ClassCost cost;
  CoverageEllipse ellipse;
  Clustering clustering;
  ClassEvaluation evaluation;
  float drawing_threshold = 0;  // the coverage_threshold for TensorBoard's pictures
};

inline constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// A loss-mask filter: selects the masked class's ground-truth boxes whose size, in pixels of the
// network's input, is within these inclusive bounds.
struct SizeFilter {
  float min_width = 0;
  float min_height = 0;
  float max_width = kUnbounded;
  float max_height = kUnbounded;
};

// A loss-mask filter: selects the masked class's ground-truth boxes that overlap `window`, a region
// of the network's input.
struct WindowFilter {
  Box window{-kUnbounded, -kUnbounded, kUnbounded, kUnbounded};
};

// A loss-mask filter: selects ground-truth boxes by their lower-case class name in the records,
// even of a class that is not trained.
struct NameFilter {
  std::set<std::string, std::less<>> names;
};

struct MaskRule {
  std::variant<SizeFilter, WindowFilter, NameFilter> filter;
  std::vector<int> classes;  // the classes whose costs are masked, by index
  bool masks_cov = true;
  bool masks_bbox = true;
};

// The spec's loss_mask_label_filter: rules for cells that count less, or not at all, in the cost.
struct LossMasks {
  std::vector<MaskRule> rules;
  float multiplier = 0;
  bool preserve_ground_truth = false;
};

// A box whose cells a NameFilter masks. It is selected while the records are read, since class
// names are not kept after that.
struct MaskRegion {
  int rule = 0;  // the selecting rule's index in LossMasks::rules
  Box box;

  bool operator==(const MaskRegion&) const = default;
};

struct AutoWeighting {
  bool enabled = false;
  float min_weight = 0;
  float max_weight = 1;  // the upper bound is 1 if the spec omits it
};

struct SoftStartAnnealing {
  float min_learning_rate = 0;
  float max_learning_rate = 0;
  float soft_start = 0;
  float annealing = 0;
};

struct EarlyStoppingAnnealing {
  float min_learning_rate = 0;
  float max_learning_rate = 0;
  int soft_start_epochs = 0;
  int annealing_epochs = 0;
  int patience_epochs = 0;  // the spec's patience_steps, which counts epochs
};

// A linear warm-up, then a cosine decay to 0.
struct WarmUpCosine {
  float max_learning_rate = 0;
  float warm_up = 0;  // the warm-up's length, as a fraction of the run
  float hold = 0;     // the fraction of the rest for which the rate stays at its peak
};

using LearningRate = std::variant<SoftStartAnnealing, EarlyStoppingAnnealing, WarmUpCosine>;

struct CostScaling {
  bool enabled = false;
  double initial_exponent = 0;
  double increment = 0;
  double decrement = 0;
};

struct Visualizer {
  bool enabled = false;
  int num_images = 0;
  int scalar_logging_frequency = 10;     // logged points per epoch
  int infrequent_logging_frequency = 1;  // epochs between pictures and histograms
};

// Factors on the learning rate, for the parts of the network.
struct LayerRates {
  float backbone = 1;
  float pyramid = 1;
  float heads = 1;
};

struct Training {
  int batch_size = 1;  // images per rank in one forward pass
  int num_epochs = 1;
  int checkpoint_interval = 10;
  LearningRate learning_rate;
  LayerRates layer_rates;
  Regularizer regularizer;
  AdamSettings adam;
  UpdateSettings update;
  // Whether the final model's batch-norm statistics come from the largest sample, not an eighth.
  bool measures_last_statistics_fully = false;
  CostScaling cost_scaling;
  Visualizer visualizer;
  bool enable_qat = false;
  LossSettings loss;
  int accumulate_steps = 1;  // forward passes per optimiser step

  int images_per_rank_and_step() const { return batch_size * accumulate_steps; }
};

enum class AveragePrecisionMode { kSample, kIntegrate };

struct Evaluation {
  int validation_period = 1;
  int first_validation_epoch = 1;
  AveragePrecisionMode mode = AveragePrecisionMode::kSample;
  bool is_exact = false;  // if false, mAP is computed with TAO's formulas
};

// The spec's training recipe. It only selects the wording of advice and warnings, since its effects
// are already expanded into Experiment's other fields.
enum class Recipe { kTao, kModern };

// The newest version of the MODERN recipe. Versions count from 1.
inline constexpr std::uint32_t kNewestRecipeVersion = 2;

struct Experiment {
  Source source;
  std::uint32_t random_seed = 0;
  Dataset dataset;
  Augmentation augmentation;
  Model model;
  std::vector<TargetClass> classes;  // the classes, in the order of the output channels
  float deadzone_radius = 0;
  LossMasks loss_masks;
  AutoWeighting auto_weighting;
  Training training;
  Evaluation evaluation;
  Recipe recipe = Recipe::kTao;
};

// Returns a class's name as records hold it: in lower case, and without white space.
std::string name_in_records(std::string name);

inline std::vector<std::string> class_names(const Experiment& experiment) {
  std::vector<std::string> names;
  names.reserve(experiment.classes.size());
  for (const TargetClass& target : experiment.classes) names.push_back(target.name);
  return names;
}

}  // namespace dnv2::spec
