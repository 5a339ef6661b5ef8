// What init gathers about a data folder before it chooses a reading. Paths are relative to that
// folder, which is itself ".".
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "data/labels/formats.h"
#include "data/labels/yolo.h"
#include "spec/convert.h"

namespace dnv2::layout {

namespace fs = std::filesystem;

// The paths that --images, --labels and --classes allow. An empty list allows all.
struct Allowed {
  std::vector<fs::path> images, labels, classes;
};

// A folder of label files, or the entries of one label file that share a folder of images.
struct LabelSource {
  fs::path path;
  std::string_view extension;
  const data::LabelFormat* format = nullptr;  // null if no sampled file has a valid box
  std::vector<std::string> files;       // those of a folder; empty for a file that lists images
  std::set<std::string> names;          // the loose names of the images that it labels
  bool is_scored = false;               // the boxes are a detector's output
  bool omits_empty_files = false;       // it is CVAT's KITTI export
  fs::path image_folder;                // where the labels say that their images are
  std::pair<std::string, Size> sample;  // an image's name, and its size if the labels give it
};

// A data.yaml, classes.txt or the like.
struct ClassFile {
  fs::path path;
  bool is_asked_for = false;          // by --classes
  data::YoloDescription description;  // has no names if the file is invalid
};

struct Inventory {
  fs::path root;
  std::map<fs::path, std::multimap<std::string, std::string>> images;  // by folder, then loose name
  std::vector<LabelSource> sources;
  std::vector<ClassFile> class_files;  // shallowest first
  std::vector<fs::path> text_files;    // those not named after an image, which may list a split
  std::vector<fs::path> stray_labels;  // valid label files that are named after no image
  fs::path empty_file;  // an XML or JSON file without content, such as a failed export leaves
};

// Lists the folder, and reads a sample of each set of labels. Throws InputError for a damaged file
// that lists images, unless `format` is another format.
Inventory take_inventory(const fs::path& root, const Allowed& allowed, std::string_view format);

// Returns whether `path` is `folder` or inside it. Compares only the text, without resolving links.
inline bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_relative(folder);
  return !way.empty() && *way.begin() != "..";
}

inline fs::path parent_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// Returns the words and numbers of a path that tell one part of a dataset from another, without
// those that only say what a folder holds: "train" and "2017" for annotations/instances_train2017.
std::vector<std::string> telling_words(const fs::path& path);

// Pairs the sources with folders of images, and counts the images that get labels.
std::pair<std::vector<spec::FolderPart>, std::size_t> pair_labels(
    const Inventory& inventory, const std::vector<const LabelSource*>& sources);

enum class SplitKind { kNone, kTrain, kValidation, kTest };

// Returns the split that a path names, by its last component that is a split's word, as in
// images/val2017, or by its first. With `within_names`, the word may also be part of a longer name,
// as in voc07_val.
SplitKind split_named_by(const fs::path& path, bool within_names, bool by_first = false);

// Divides the parts between training and validation as the YAML files in `class_files` declare.
// Returns the files that describe this data. If there are none, `folder` is unchanged.
std::set<fs::path> split_as_declared(spec::Folder& folder,
                                     const std::vector<spec::FolderPart>& parts,
                                     const Inventory& inventory);

// Divides the parts by their names or, if none is for validation, by lists such as val.txt.
void split_by_names(spec::Folder& folder, const std::vector<spec::FolderPart>& all,
                    const Inventory& inventory);

// Gives each part the class list that is nearest above its labels, or else the only other one. A
// stock list, or a YAML file that is not `describing` this data, is the last resort.
void choose_class_files(spec::Folder& folder, const std::set<fs::path>& describing,
                        const Inventory& inventory);

}  // namespace dnv2::layout
