#include "commands/init/spec_texts.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/paths.h"
#include "data/labels/folder.h"
#include "spec/experiment.h"

namespace dnv2::init {
namespace {

using namespace fmt::literals;
using spec::Recipe;

// Quotes and escapes a string for protobuf's text format, leaving non-ASCII letters readable.
std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const bool is_control = letter >= 0 && letter < ' ';
    quoted +=
        is_control ? fmt::format("\\{:03o}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return quoted + '"';
}

// Repeats `pattern` for each class, with {name}, {key} (its name in records), {weight} and {boxes}
// filled in.
std::string for_each_class(const Choices& choices, std::string_view pattern) {
  std::string text;
  for (const ChosenClass& target : choices.classes) {
    text += fmt::format(fmt::runtime(pattern), "name"_a = in_quotes(target.name),
                        "key"_a = in_quotes(spec::name_in_records(target.name)),
                        "weight"_a = target.weight, "boxes"_a = target.training_boxes);
  }
  return text;
}

std::string dataset_section(const Choices& choices, const std::string& records_prefix,
                            const std::string& data) {
  return fmt::format(R"(
dataset_config {{
  data_sources {{
    tfrecords_path: {records}
    image_directory_path: {data}
  }}
  validation_fold: {fold}
  image_extension: {extension}  # only for records that do not name their own
  # From a class in the records, in lower case and without spaces, to a class of the model.
  # Two may lead to the same one.
{mapping}}}
)",
                     "records"_a = in_quotes(literal_pattern(records_prefix) + "-fold-*"),
                     "data"_a = in_quotes(data), "fold"_a = data::kValidationFold,
                     "extension"_a = in_quotes(choices.image_extension),
                     "mapping"_a = for_each_class(
                         choices, "  target_class_mapping {{ key: {key} value: {name} }}\n"));
}

std::string augmentation_section(const Choices& choices, Recipe recipe) {
  constexpr std::string_view kTaoWarps =
      "    zoom_min: 1 zoom_max: 1 translate_max_x: 8 translate_max_y: 8\n";
  return fmt::format(
      R"(
augmentation_config {{
  preprocessing {{
    # {}
    output_image_width: {} output_image_height: {} output_image_channel: 3
{}    min_bbox_width: {} min_bbox_height: {}
  }}
  spatial_augmentation {{
    hflip_probability: 0.5  # 0 if left and right matter, as for text or arrows
{}  }}
  color_augmentation {{ contrast_scale_max: 0.1 contrast_center: 0.5 }}
}}
)",
      choices.tiles
          ? "The size of a tile."
          : "Images are stretched to this size. A larger one finds smaller objects, and is slower.",
      choices.input.width, choices.input.height,
      choices.tiles ? "" : "    enable_auto_resize: true\n", choices.smallest_box.width,
      choices.smallest_box.height, recipe == Recipe::kTao ? kTaoWarps : "");
}

std::string network_fields(const TrainingPlan& plan) {
  if (plan.fine_tunes) {
    return fmt::format(R"(  arch: {}
  # The network and its weights come from this model. Its classes keep their heads, by name.
  pretrained_model_file: {}
  load_graph: true
  allow_loaded_model_modification: true
)",
                       in_quotes(plan.design.arch), in_quotes(plan.pretrained));
  }
  if (plan.design.arch == "resnet") {
    return fmt::format(R"(  arch: "resnet"
  num_layers: {}
  use_batch_norm: true
  # To start from ImageNet's weights, which are downloaded once, set num_layers: 18 and
  # pretrained_model_file: "hf://timm/resnet18.a1_in1k"
)",
                       plan.design.num_layers);
  }
  if (plan.pretrained.empty()) {
    return fmt::format("  arch: {}  # pyramid_small, pyramid_medium or pyramid_large\n",
                       in_quotes(plan.design.arch));
  }
  return fmt::format("  arch: {}\n  pretrained_model_file: {}  # ImageNet's weights\n",
                     in_quotes(plan.design.arch), in_quotes(plan.pretrained));
}

std::string model_section(const TrainingPlan& plan) {
  return fmt::format(R"(
model_config {{
{}  objective_set {{ bbox {{ scale: {} offset: {} }} cov {{}} }}
}}
)",
                     network_fields(plan), plan.box_coding.scale, plan.box_coding.offset);
}

std::string classes_section(const Choices& choices, Recipe recipe) {
  constexpr std::string_view kModernClass =
      "  target_classes {{ name: {name} }}  # {boxes} boxes\n";
  constexpr std::string_view kTaoClass = R"(  target_classes {{  # {boxes} boxes
    name: {name} class_weight: {weight:.2g} coverage_foreground_weight: 0.05
    objectives {{ name: "cov" initial_weight: 1 weight_target: 1 }}
    objectives {{ name: "bbox" initial_weight: 10 weight_target: 10 }}
  }}
)";
  return fmt::format(R"(
# The classes, in the order of the model's outputs.
cost_function_config {{
{}}}
)",
                     for_each_class(choices, recipe == Recipe::kTao ? kTaoClass : kModernClass));
}

std::string training_section(const Choices& choices, Recipe recipe) {
  constexpr std::string_view kTaoUpdates = R"(  learning_rate {
    soft_start_annealing_schedule {
      min_learning_rate: 5e-6 max_learning_rate: 5e-4 soft_start: 0.1 annealing: 0.7
    }
  }
  optimizer { adam { epsilon: 1e-8 beta1: 0.9 beta2: 0.999 } }
  cost_scaling { enabled: false initial_exponent: 20 increment: 0.005 decrement: 1 }
  regularizer { type: L1 weight: 3e-9 }
)";
  return fmt::format(R"(
training_config {{
  batch_size_per_gpu: {}
  num_epochs: {}
  checkpoint_interval: {}
{}}}
)",
                     choices.plan.batch_size, choices.plan.epochs,
                     std::max(choices.plan.epochs / 5, 10),
                     recipe == Recipe::kTao ? kTaoUpdates : "");
}

std::string evaluation_section(const Choices& choices) {
  return fmt::format(
      R"(
evaluation_config {{
  first_validation_epoch: {0}
  validation_period_during_training: {0}
  average_precision_mode: INTEGRATE
  # The IoU at which a detection is right.
{1}  # Boxes of every size are scored.
{2}}}
)",
      choices.plan.epochs / 10,
      for_each_class(choices,
                     "  minimum_detection_ground_truth_overlap {{ key: {name} value: 0.5 }}\n"),
      for_each_class(choices,
                     "  evaluation_box_config {{ key: {name} value {{ maximum_height: 9999 "
                     "maximum_width: 9999 }} }}\n"));
}

// Returns the rasterizer and clustering sections, which only TAO's recipe needs in the spec.
std::string tao_target_sections(const Choices& choices) {
  constexpr std::string_view kEllipse = R"(  target_class_config {{
    key: {name}
    value {{ cov_center_x: 0.5 cov_center_y: 0.5 cov_radius_x: 1 cov_radius_y: 1 bbox_min_radius: 1 }}
  }}
)";
  constexpr std::string_view kClustering = R"(  target_class_config {{
    key: {name}
    value {{ clustering_config {{ coverage_threshold: 0.005 dbscan_eps: 0.3 dbscan_min_samples: 1 }} }}
  }}
)";
  return fmt::format(R"(
# The cells under an ellipse in each box learn to report that box.
bbox_rasterizer_config {{
{}  deadzone_radius: 0.4
}}

# Cells whose boxes nearly agree are merged into one detection.
postprocessing_config {{
{}}}
)",
                     for_each_class(choices, kEllipse), for_each_class(choices, kClustering));
}

std::string unlabelled_regions_section() {
  return fmt::format(R"(
# Nothing is learnt from the regions that were left unlabelled.
loss_mask_label_filter {{
  objective_label_filter_configs {{
    label_filter {{ source_class_label_filter {{ source_class_names: "{}" }} }}
  }}
  mask_multiplier: 0
  preserve_ground_truth: true
}}
)",
                     kUnlabelledRegion);
}

}  // namespace

std::string convert_spec_text(const spec::Folder& folder) {
  std::string text =
      R"(# Turns the labels into records. train and evaluate renew them when a label changes.
# After this file or an image changes, run in this folder:
#   detectnet_v2 dataset_convert -d convert.txt -o records/data
extensions { paths_relative_to_spec: true }
folder_config {
)";
  const auto add_text = [&](std::string_view field, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {}: {}\n", field, in_quotes(value));
  };
  const auto add_parts = [&](std::string_view field, const std::vector<spec::FolderPart>& parts) {
    for (const auto& [images, labels, class_names_file, unlabelled_is_empty] : parts) {
      text += fmt::format("  {} {{ images: {}", field, in_quotes(images));
      if (!labels.empty()) text += " labels: " + in_quotes(labels);
      if (!class_names_file.empty()) text += " class_names_file: " + in_quotes(class_names_file);
      text += unlabelled_is_empty ? " unlabelled_is_empty: true }\n" : " }\n";
    }
  };
  add_text("root_directory_path", folder.root_directory_path);
  add_text("format", folder.format);
  add_text("class_names_file", folder.class_names_file);
  add_parts("train", folder.train);
  add_parts("validation", folder.validation);
  for (const std::string& list : folder.train_lists) add_text("train_list", list);
  for (const std::string& list : folder.validation_lists) add_text("validation_list", list);
  for (const std::string& list : folder.test_lists) add_text("test_list", list);
  if (folder.val_split > 0) {
    text += fmt::format("  val_split: {}  # percent, drawn at random\n  random_seed: {}\n",
                        folder.val_split, folder.random_seed);
  }
  return text + "}\n";
}

std::string train_spec_text(const Choices& choices, Recipe recipe,
                            const std::filesystem::path& records_prefix,
                            const std::filesystem::path& data) {
  std::string text =
      "# For train, evaluate and check. init chose these settings from the data.\nrandom_seed: "
      "42\n";
  text += "\nextensions {\n  paths_relative_to_spec: true\n";
  if (recipe == Recipe::kModern) {
    text += fmt::format(
        "  # The recipe brings its own targets, cost, optimiser, zooms, mosaics and clustering.\n"
        "  recipe: MODERN recipe_version: {}\n",
        spec::kNewestRecipeVersion);
  } else {
    text += "  scoring: EXACT  # TAO's own formulas score even a perfect detector below 100\n";
  }
  if (choices.pixel_range) {
    text += fmt::format(
        "  pixel_range {{ min: {} max: {} }}  # the 16-bit values that become black and white\n",
        choices.pixel_range->min, choices.pixel_range->max);
  }
  if (choices.plan.keeps_knowledge) {
    text +=
        "  fine_tuning: true  # the old layers learn slowly; remove it if the images are unlike "
        "the old ones\n";
  }
  if (choices.tiles)
    text += "  tiles: true  # shrinking these images would lose their small objects\n";
  for (const ChosenClass& target : choices.classes) {
    if (const auto id = choices.category_ids.find(target.name); id != choices.category_ids.end()) {
      text += fmt::format("  coco_category_ids {{ key: {} value: {} }}\n", in_quotes(target.name),
                          id->second);
    }
  }
  text += "}\n";
  text += dataset_section(choices, records_prefix, data);
  text += augmentation_section(choices, recipe);
  text += model_section(choices.plan);
  text += classes_section(choices, recipe);
  text += training_section(choices, recipe);
  text += evaluation_section(choices);
  if (recipe == Recipe::kTao) text += tao_target_sections(choices);
  if (choices.has_unlabelled_regions) text += unlabelled_regions_section();
  return text;
}

std::string inference_spec_text(const Choices& choices, Recipe recipe,
                                const std::filesystem::path& model) {
  constexpr std::string_view kNms = R"(        clustering_algorithm: NMS
        nms_iou_threshold: 0.5
        coverage_threshold: 0.01
        # Each class has the threshold that validation found best, unless you set one:
        # nms_confidence_threshold: 0.4  # a probability; raise it for fewer false boxes
)";
  constexpr std::string_view kDbscan = R"(        coverage_threshold: 0.005
        dbscan_eps: 0.3
        dbscan_min_samples: 1
        # Each class has the threshold that validation found best, unless you set one:
        # dbscan_confidence_threshold: 0.9  # a sum of coverages; raise it for fewer false boxes
)";
  return fmt::format(
      R"(# For inference. A model that was trained here brings its own size and order of classes.
extensions {{ paths_relative_to_spec: true }}
inferencer_config {{
{}  image_width: {} image_height: {} image_channels: 3
  batch_size: {}
  tlt_config {{ model: {} }}
}}

bbox_handler_config {{
  kitti_dump: true
  overlay_linewidth: 2
  # Add an entry with a class's name as its key to give it a threshold or a colour of its own.
  classwise_bbox_handler_config {{
    key: "default"
    value {{
      bbox_color {{ G: 255 }}
      clustering_config {{
{}      }}
    }}
  }}
}}
)",
      for_each_class(choices, "  target_classes: {name}\n"), choices.input.width,
      choices.input.height, choices.plan.batch_size, in_quotes(model.string()),
      recipe == Recipe::kTao ? kDbscan : kNms);
}

}  // namespace dnv2::init
