// The files of a data folder that could belong to a dataset.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace dnv2::init {

// File names without their extensions, by folder.
using StemsByFolder = std::map<std::filesystem::path, std::set<std::string>>;

// Paths are relative to `root`, which is itself ".".
struct Inventory {
  std::filesystem::path root;
  StemsByFolder images;
  // The files that may hold labels, by the extension of their format in lower case.
  std::map<std::string_view, StemsByFolder> label_files;
  // YAML files and whatever is named like a list of classes, the shallowest first.
  std::vector<std::filesystem::path> class_files;
  // The files that may label many images each, the shallowest first.
  std::vector<std::filesystem::path> list_files;

  const StemsByFolder& files_ending(std::string_view extension) const {
    return label_files.at(extension);
  }
};

// Follows links, and passes over hidden files and what archives and Windows leave behind.
Inventory take_inventory(const std::filesystem::path& root);

// Whether it is called as the files that list YOLO's classes are, such as classes.txt or obj.names.
bool is_class_list(const std::filesystem::path& file);

// Whether `path` is `folder` or lies under it, going by their spelling.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace dnv2::init
