// A validated dataset_convert spec. Paths are as written, unless paths_relative_to_spec is set.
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
  std::string image_extension = ".png";  // the extension includes its dot
  PartitionMode partition_mode = PartitionMode::kRandom;
  int num_partitions = 2;
  float val_split = 0;  // the percentage of frames held out for validation, up to 100
  int num_shards = 0;   // shards per fold; 0 writes one file, with no shard suffix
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
  std::string labels;  // the folder of label files, or one file for many images; may be empty
  std::string class_names_file;  // if empty, the Folder's applies
  bool unlabelled_is_empty = false;

  bool operator==(const FolderPart&) const = default;
};

struct Folder {
  std::string root_directory_path;
  std::string format = "kitti";  // a label format named in data/labels/formats.cpp
  std::string class_names_file;
  std::vector<FolderPart> train;
  std::vector<FolderPart> validation;
  // Text files that list which images of `train` to train on, and which to hold out for validation.
  std::vector<std::string> train_lists;
  std::vector<std::string> validation_lists;
  std::vector<std::string> test_lists;  // these images are left out
  float val_split = 0;  // the percentage of frames held out for validation, under 100
  std::uint32_t random_seed = 0;
};

struct SampleModifier {
  // Renames classes. The keys are the labels' class names, in lower case.
  std::map<std::string, std::string> source_to_target_class_mapping;
  std::set<std::string> filter_samples_containing_only;
  std::set<std::string> dominant_target_classes;
  // A class that has no entry here has a minimum imbalance of 1.
  std::map<std::string, float> minimum_target_class_imbalance;
  int num_duplicates = 0;
  int max_training_samples = 0;  // the most training frames to keep; 0 means no limit
};

struct Convert {
  Source source;
  std::variant<Kitti, Coco, Folder> labels;
  std::optional<SampleModifier> sample_modifier;
};

}  // namespace dnv2::spec
