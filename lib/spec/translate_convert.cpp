#include <string>
#include <utility>

#include "base/text.h"
#include "spec/translate.h"

namespace dnv2::spec {
namespace {

Kitti to_kitti(const tao::KittiConfig& config) {
  Kitti kitti{.root_directory_path = config.root_directory_path(),
              .image_dir_name = config.image_dir_name(),
              .label_dir_name = config.label_dir_name(),
              .partition_mode = config.partition_mode() == "random" ? PartitionMode::kRandom
                                                                    : PartitionMode::kSequence,
              .num_partitions = static_cast<int>(config.num_partitions()),
              .val_split = config.val_split(),
              .num_shards = static_cast<int>(config.num_shards()),
              .sequence_to_frames_file = config.kitti_sequence_to_frames_file()};
  if (const std::string& extension = config.image_extension(); !extension.empty()) {
    kitti.image_extension = extension.starts_with('.') ? extension : '.' + extension;
  }
  return kitti;
}

Coco to_coco(const tao::CocoConfig& config) {
  Coco coco{.root_directory_path = config.root_directory_path()};
  for (int i = 0; i < config.annotation_files_size(); ++i) {
    const auto shards = config.num_shards(config.num_shards_size() == 1 ? 0 : i);
    coco.folds.push_back({.img_dir_name = config.img_dir_names(i),
                          .annotation_file = config.annotation_files(i),
                          .num_shards = static_cast<int>(shards)});
  }
  return coco;
}

std::vector<FolderPart> to_folder_parts(const auto& configs) {
  std::vector<FolderPart> parts;
  parts.reserve(configs.size());
  for (const auto& part : configs)
    parts.push_back(
        {part.images(), part.labels(), part.class_names_file(), part.unlabelled_is_empty()});
  return parts;
}

Folder to_folder(const tao::FolderConfig& config) {
  return {.root_directory_path = config.root_directory_path(),
          .format = config.format(),
          .class_names_file = config.class_names_file(),
          .train = to_folder_parts(config.train()),
          .validation = to_folder_parts(config.validation()),
          .train_lists = {config.train_list().begin(), config.train_list().end()},
          .validation_lists = {config.validation_list().begin(), config.validation_list().end()},
          .test_lists = {config.test_list().begin(), config.test_list().end()},
          .val_split = config.val_split(),
          .random_seed = config.random_seed()};
}

// Class names are lower-cased here, since the rules matched them without regard to case.
SampleModifier to_sample_modifier(const tao::SampleModifierConfig& config) {
  SampleModifier modifier{.num_duplicates = static_cast<int>(config.num_duplicates()),
                          .max_training_samples = static_cast<int>(config.max_training_samples())};
  for (const auto& [name, group] : config.source_to_target_class_mapping()) {
    modifier.source_to_target_class_mapping[ascii_lower(name)] = ascii_lower(group);
  }
  for (const std::string& group : config.filter_samples_containing_only()) {
    modifier.filter_samples_containing_only.insert(ascii_lower(group));
  }
  for (const std::string& group : config.dominant_target_classes()) {
    modifier.dominant_target_classes.insert(ascii_lower(group));
  }
  for (const auto& [group, ratio] : config.minimum_target_class_imbalance()) {
    modifier.minimum_target_class_imbalance[ascii_lower(group)] = ratio;
  }
  return modifier;
}

}  // namespace

Convert translate(const tao::Convert& spec, Source source) {
  Convert convert{.source = std::move(source)};
  if (spec.has_kitti_config()) {
    convert.labels = to_kitti(spec.kitti_config());
  } else if (spec.has_coco_config()) {
    convert.labels = to_coco(spec.coco_config());
  } else {
    convert.labels = to_folder(spec.folder_config());
  }
  if (spec.has_sample_modifier_config()) {
    convert.sample_modifier = to_sample_modifier(spec.sample_modifier_config());
  }
  return convert;
}

}  // namespace dnv2::spec
