#include <filesystem>
#include <string>
#include <string_view>

#include "spec/class_names.h"
#include "spec/rules.h"

namespace dnv2::spec {
namespace {

void check_kitti(const tao::KittiConfig& kitti, const FieldRef& at) {
  const FieldRef sequences = at / "kitti_sequence_to_frames_file";
  if (kitti.partition_mode() == "random") {
    if (kitti.num_partitions() != 2) {
      (at / "num_partitions")
          .error(R"(must be 2 with partition_mode "random"; found {})", kitti.num_partitions());
    }
    if (!kitti.kitti_sequence_to_frames_file().empty()) {
      sequences.no_effect(R"(partition_mode is "random")");
    }
  } else if (kitti.partition_mode() == "sequence") {
    if (kitti.kitti_sequence_to_frames_file().empty()) {
      sequences.error(R"(must be set with partition_mode "sequence")");
    }
    if (kitti.val_split() > 0) (at / "val_split").no_effect(R"(partition_mode is "sequence")");
  }
}

void check_coco(const tao::CocoConfig& coco, const FieldRef& at) {
  if (!(at / "num_partitions").is_valid()) return;
  const auto folds = static_cast<int>(coco.num_partitions());
  const auto check_length = [&](std::string_view name, int length) {
    if (length == folds) return;
    (at / name).error("lists {}, but num_partitions is {}; give one for each", length, folds);
  };
  check_length("img_dir_names", coco.img_dir_names_size());
  check_length("annotation_files", coco.annotation_files_size());
  if (coco.num_shards_size() != 1) check_length("num_shards", coco.num_shards_size());
}

void check_folder(const tao::FolderConfig& folder, const FieldRef& at) {
  if (folder.train().empty() && folder.validation().empty() && (at / "validation").is_valid()) {
    (at / "train").error("must be set, unless validation is");
  }
  for (const auto& [field, parts] :
       {std::pair{"train", &folder.train()}, {"validation", &folder.validation()}}) {
    for (int i = 0; i < parts->size(); ++i) {
      if (!(*parts)[i].labels().empty() || (*parts)[i].unlabelled_is_empty()) continue;
      ((at / field)[i] / "labels").error("must be set, unless unlabelled_is_empty is");
    }
  }
  const std::string& format = folder.format();
  if (!folder.class_names_file().empty() &&
      (format == "coco" || format == "cvat" || format == "label_studio")) {
    (at / "class_names_file").no_effect("these labels list their own classes");
  }
}

void check_sample_modifier(const tao::SampleModifierConfig& modifier, const FieldRef& at) {
  const auto mapping = in_key_order(modifier.source_to_target_class_mapping());
  const FieldRef table = at / "source_to_target_class_mapping";
  check_mapping_keys(mapping, table);
  ClassNames groups;
  if (!table.is_valid()) groups.mark_incomplete();
  for (const auto& [key, group] : mapping) groups.add(group);

  const auto not_a_group = [&](const std::string& name) {
    return fmt::format("{:?} is not among the values of source_to_target_class_mapping{}", name,
                       groups.hint(name));
  };
  const auto check_list = [&](const auto& names, const FieldRef& list) {
    for (int i = 0; i < names.size(); ++i) {
      if (groups.is_unknown(names[i])) list[i].error("{}", not_a_group(names[i]));
    }
  };
  check_list(modifier.filter_samples_containing_only(), at / "filter_samples_containing_only");
  check_list(modifier.dominant_target_classes(), at / "dominant_target_classes");

  const FieldRef ratios = at / "minimum_target_class_imbalance";
  const ClassNames rare_classes = table_keys(modifier.minimum_target_class_imbalance(), ratios);
  for (const std::string& name : rare_classes.all()) {
    if (groups.is_unknown(name)) ratios[name].no_effect(not_a_group(name));
  }
}

// Warns that image_directory_path is unused, unless it just repeats the root, as in most specs.
void note_image_directory(const tao::Convert& spec, const FieldRef& at) {
  const auto folder = [](const std::string& path) {
    return (std::filesystem::path(path) / "").lexically_normal();
  };
  std::string root = spec.kitti_config().root_directory_path();
  if (spec.has_coco_config()) root = spec.coco_config().root_directory_path();
  if (spec.has_folder_config()) root = spec.folder_config().root_directory_path();
  if (!spec.image_directory_path().empty() && folder(spec.image_directory_path()) != folder(root)) {
    at.no_effect("records name their images relative to root_directory_path");
  }
}

}  // namespace

void check_rules(const tao::Convert& spec, const FieldRef& root) {
  if (spec.has_kitti_config()) check_kitti(spec.kitti_config(), root / "kitti_config");
  if (spec.has_coco_config()) check_coco(spec.coco_config(), root / "coco_config");
  if (spec.has_folder_config()) check_folder(spec.folder_config(), root / "folder_config");
  check_sample_modifier(spec.sample_modifier_config(), root / "sample_modifier_config");
  note_image_directory(spec, root / "image_directory_path");
}

}  // namespace dnv2::spec
