// A validated dataset_convert spec. Paths are as the user wrote them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "spec/source.h"

namespace dnv2::spec {

enum class PartitionMode { kRandom, kSequence };

struct Kitti {
  std::string root_directory_path;
  std::string image_dir_name;
  std::string label_dir_name;
  std::string image_extension = ".png";  // with the dot
  PartitionMode partition_mode = PartitionMode::kRandom;
  int num_partitions = 2;
  float val_split = 0;  // percent, up to 100
  int num_shards = 0;   // 0 writes one file per fold, with no shard suffix
  std::string sequence_to_frames_file;
};

struct CocoFold {
  std::string img_dir_name;
  std::string annotation_file;
  int num_shards = 0;
};

struct Coco {
  std::string root_directory_path;
  std::vector<CocoFold> folds;
};

struct FolderPart {
  std::string images;
  std::string labels;  // a folder, or COCO's file

  bool operator==(const FolderPart&) const = default;
};

struct Folder {
  std::string root_directory_path;
  std::string format = "kitti";  // a name in data/labels/formats.cpp
  std::string class_names_file;
  std::vector<FolderPart> train;
  std::vector<FolderPart> validation;
  std::vector<std::string> train_lists;  // these and validation_lists select from `train`
  std::vector<std::string> validation_lists;
  float val_split = 0;  // percent, under 100
  std::uint32_t random_seed = 0;
};

struct SampleModifier {
  std::map<std::string, std::string> source_to_target_class_mapping;  // keys in lower case
  std::set<std::string> filter_samples_containing_only;
  std::set<std::string> dominant_target_classes;
  std::map<std::string, float> minimum_target_class_imbalance;  // 1 for a class not listed
  int num_duplicates = 0;
  int max_training_samples = 0;  // 0 means no limit
};

struct Convert {
  Source source;
  std::variant<Kitti, Coco, Folder> labels;
  std::optional<SampleModifier> sample_modifier;
};

}  // namespace dnv2::spec
