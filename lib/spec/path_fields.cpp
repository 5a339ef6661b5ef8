#include "spec/path_fields.h"

#include <fmt/format.h>

#include <utility>

#include "base/paths.h"

namespace dnv2::spec {
namespace {

namespace fs = std::filesystem;

// Follows a path's leading "." and ".." from `folder`. Returns the folder reached, and the rest of
// the path. A later ".." stays in the rest, since it may follow a link.
std::pair<fs::path, fs::path> after_leading_dots(fs::path folder, const fs::path& path) {
  fs::path rest;
  for (const fs::path& step : path) {
    if (rest.empty() && step == "..") {
      folder = folder.parent_path();
    } else if (!rest.empty() || step != ".") {
      rest /= step;
    }
  }
  return {folder, rest};
}

std::string joined(const fs::path& folder, const fs::path& rest, bool is_pattern) {
  const fs::path start = is_pattern ? literal_pattern(folder) : folder.string();
  if (rest.empty()) return start;
  return start == "." ? rest : start / rest;
}

std::vector<PathField> only_relative(std::vector<PathField> fields) {
  std::erase_if(fields, [](const PathField& field) {
    return field.path->starts_with('/') || field.path->starts_with("hf://");
  });
  return fields;
}

}  // namespace

void PathField::make_absolute(const fs::path& from) const {
  const auto [folder, rest] = after_leading_dots(from, *path);
  *path = joined(folder, rest, is_pattern);
}

void PathField::rebase(const fs::path& from, const fs::path& to) const {
  const auto [folder, rest] = after_leading_dots(from, *path);
  *path = joined(folder.lexically_relative(to), rest, is_pattern);
}

std::vector<PathField> relative_paths(tao::Experiment& spec) {
  std::vector<PathField> fields;
  const auto add_source = [&](const std::string& name, tao::DataSource& source) {
    fields.push_back({name + ".tfrecords_path", source.mutable_tfrecords_path(), true});
    fields.push_back({name + ".image_directory_path", source.mutable_image_directory_path()});
  };
  for (int i = 0; i < spec.dataset_config().data_sources_size(); ++i) {
    add_source(fmt::format("dataset_config.data_sources[{}]", i),
               *spec.mutable_dataset_config()->mutable_data_sources(i));
  }
  if (spec.dataset_config().has_validation_data_source()) {
    add_source("dataset_config.validation_data_source",
               *spec.mutable_dataset_config()->mutable_validation_data_source());
  }
  if (!spec.model_config().pretrained_model_file().empty()) {
    fields.push_back({"model_config.pretrained_model_file",
                      spec.mutable_model_config()->mutable_pretrained_model_file()});
  }
  return only_relative(std::move(fields));
}

std::vector<PathField> relative_paths(tao::Convert& spec) {
  const auto root_of = [](const std::string& block, auto* labels) {
    return only_relative({{block + ".root_directory_path", labels->mutable_root_directory_path()}});
  };
  if (spec.has_kitti_config()) return root_of("kitti_config", spec.mutable_kitti_config());
  if (spec.has_coco_config()) return root_of("coco_config", spec.mutable_coco_config());
  return root_of("folder_config", spec.mutable_folder_config());
}

std::vector<PathField> relative_paths(tao::Inference& spec) {
  if (spec.inferencer_config().tlt_config().model().empty()) return {};
  return only_relative({{"inferencer_config.tlt_config.model",
                         spec.mutable_inferencer_config()->mutable_tlt_config()->mutable_model()}});
}

fs::path real_path(const fs::path& path) {
  const fs::path absolute = fs::current_path() / path;
  std::error_code failure;
  fs::path real = fs::weakly_canonical(absolute, failure);
  if (failure) real = absolute.lexically_normal();
  return real.has_filename() ? real : real.parent_path();  // drops a final slash
}

}  // namespace dnv2::spec
