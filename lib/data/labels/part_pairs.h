// Pairs the images of a folder_config's parts with their labels, without opening any image.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/labels/file_names.h"
#include "data/labels/formats.h"

namespace dnv2::data {

// An image, with its label file or its entry in a list of labels. It has neither if it is
// unlabelled.
struct ImagePair {
  std::string image;
  std::string label_file;
  std::optional<AnnotatedFrame> entry;

  bool is_labelled() const { return entry || !label_file.empty(); }
};

using PairsByFolder = std::map<std::filesystem::path, std::vector<ImagePair>>;

// Reads each folder once, however many parts share it. Its functions throw InputError if a folder
// or a file cannot be used at all.
class PartPairer {
 public:
  PartPairer(std::filesystem::path root, const LabelFormat& format, LabelDiagnostics& diagnostics)
      : root_(std::move(root)), format_(format), diagnostics_(diagnostics) {}

  // Returns each image directly in `images`, in order of name. `labels` is a folder, or is empty.
  std::vector<ImagePair> pair_files(const std::filesystem::path& images,
                                    const std::filesystem::path& labels);

  // Returns the images that a file lists, in its order, by the one of `folders` that they lie
  // under.
  PairsByFolder pair_entries(const std::set<std::filesystem::path>& folders,
                             const std::filesystem::path& file,
                             std::vector<AnnotatedFrame> entries);

  // Returns the label files that no image has taken so far.
  std::vector<std::string> unused_label_files() const;

 private:
  struct LabelFolder {
    std::map<std::string, std::string> by_stem;  // the label files' names
    std::map<std::string, std::string> stem_by_loose_name;
    std::map<std::string, bool> is_used;  // by stem; lacks the files that need no image
  };

  struct ImageTree {
    explicit ImageTree(std::vector<std::string> paths);

    ImageIndex index;
    std::set<std::string> folder_names;  // of the folders that hold its images
  };

  LabelFolder& label_folder(const std::filesystem::path& labels, bool holds_images);
  std::vector<std::string> image_files(const std::filesystem::path& folder);

  std::filesystem::path root_;
  const LabelFormat& format_;
  LabelDiagnostics& diagnostics_;
  std::map<std::filesystem::path, LabelFolder> label_folders_;
  std::map<std::set<std::filesystem::path>, ImageTree> image_trees_;  // with paths from the root
};

}  // namespace dnv2::data
