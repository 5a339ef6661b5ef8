// Finds and rewrites the paths in a spec, for paths_relative_to_spec.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tao/convert.pb.h"
#include "tao/experiment.pb.h"
#include "tao/inference.pb.h"

namespace dnv2::spec {

// A field that holds a relative path. The folders that its functions take must be real_path()s.
struct PathField {
  std::string name;  // the field's name, as Source::locate() takes it
  std::string* path = nullptr;
  bool is_pattern = false;  // whether the path is a glob pattern

  // Makes a path that starts at the folder `from` absolute.
  void make_absolute(const std::filesystem::path& from) const;
  // Makes a path that starts at the folder `from` start at the folder `to`.
  void rebase(const std::filesystem::path& from, const std::filesystem::path& to) const;
};

// These return the fields with relative paths. Paths that start at another field's are left out.
std::vector<PathField> relative_paths(tao::Experiment& spec);
std::vector<PathField> relative_paths(tao::Convert& spec);
std::vector<PathField> relative_paths(tao::Inference& spec);

// Returns an absolute path without links, so that ".." from it leads where it reads as leading.
std::filesystem::path real_path(const std::filesystem::path& path);

}  // namespace dnv2::spec
