// Lists the files in a data folder that could be a dataset's images, labels or class lists.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace dnv2::init {

// File names without their extensions, by folder.
using StemsByFolder = std::map<std::filesystem::path, std::set<std::string>>;

// The files found under `root`. Paths are relative to it, and "." is the root itself.
struct Inventory {
  std::filesystem::path root;
  StemsByFolder images;
  // Possible label files, keyed by their format's extension in lower case.
  std::map<std::string_view, StemsByFolder> label_files;
  // YAML files and files named like a class list, the shallowest first.
  std::vector<std::filesystem::path> class_files;
  // Files that may label many images each, such as COCO's JSON, the shallowest first.
  std::vector<std::filesystem::path> list_files;
};

// Lists the files under `root`. Follows links, and skips hidden files and system folders.
Inventory take_inventory(const std::filesystem::path& root);

// Returns whether a file is named like a YOLO class list, such as classes.txt or obj.names.
bool is_class_list(const std::filesystem::path& file);

// Returns whether `path` is `folder` or lies under it. Does not resolve links.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace dnv2::init
