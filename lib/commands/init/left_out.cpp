#include "commands/init/left_out.h"

#include <unordered_set>

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using layout::LabelSource;
using layout::split_named_by;
using layout::SplitKind;

std::string why_labels_are_unused(const LabelSource& source, const spec::Folder& folder) {
  if (source.is_scored) return "taken for a detector's output, unless --labels names them";
  if (!source.format) return "named after images, but not labels in the chosen format";
  if (source.format->name != folder.format)
    return fmt::format("labels that --format {} would read", source.format->name);
  if (split_named_by(source.path, /*within_names=*/true, /*by_first=*/true) == SplitKind::kTest)
    return "the test set, which is kept for you";
  return "labels whose images are missing, have other labels or are in neither set";
}

}  // namespace

std::map<std::string, std::vector<std::string>> find_left_out(
    const layout::Inventory& inventory, const spec::Folder& folder,
    const data::Annotations& annotations) {
  std::map<std::string, std::vector<std::string>> left_out;
  std::unordered_set<std::string> accounted;
  for (const data::Fold& fold : annotations.folds) {
    for (const data::AnnotatedFrame& frame : fold.frames) accounted.insert(image_name(frame));
  }
  for (const auto* parts : {&folder.train, &folder.validation}) {
    for (const spec::FolderPart& part : *parts)
      accounted.insert(part.labels + '\n' +
                       std::string(data::label_format(folder.format).extension));
  }
  const auto add = [&](const fs::path& file, const std::string& reason) {
    const std::string path = file.lexically_normal();
    if (accounted.insert(path).second) left_out[reason].push_back(path);
  };
  for (const auto& [file, reason] : annotations.left_out) add(file, reason);
  for (const auto& [path, files] : inventory.images) {
    const bool is_test =
        split_named_by(path, /*within_names=*/false, /*by_first=*/true) == SplitKind::kTest;
    for (const auto& [name, file] : files) {
      add(path / file, is_test ? "the test set, which is kept for you"
                               : "images that have no labels, or are in neither set");
    }
  }
  for (const LabelSource& source : inventory.sources) {
    if (accounted.contains(source.path.string() + '\n' + std::string(source.extension))) continue;
    const std::string reason = why_labels_are_unused(source, folder);
    if (source.files.empty()) add(source.path, reason);
    for (const std::string& file : source.files) add(source.path / file, reason);
  }
  for (const fs::path& file : inventory.stray_labels) add(file, "no image has its name");
  return left_out;
}

}  // namespace dnv2::init
