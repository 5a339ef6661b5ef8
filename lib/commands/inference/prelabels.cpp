#include "commands/inference/prelabels.h"

#include <utf8_validity.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/folder_walk.h"

namespace dnv2::inference {
namespace {

namespace fs = std::filesystem;

// Records the format and the classes, which not every format's own files do.
TextFile signature_of(const Plan& plan) {
  const int format = plan.format ? static_cast<int>(*plan.format) : -1;
  return {plan.results_folder / ".detectnet_v2-prelabels",
          fmt::format("{}\n{}", format, format_class_list(plan.spec))};
}

// Returns the copies that earlier runs made, by their paths without extensions.
std::map<fs::path, fs::path> earlier_copies(const Plan& plan, const Ledger& ledger) {
  std::map<fs::path, fs::path> copies;
  const fs::path top = plan.results_folder / "images";
  if (!fs::is_directory(top)) return copies;
  walk_folders(top, [&](const fs::path& below, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const fs::path copy = top / (below / name).lexically_normal();
      if (ledger.last_written(copy)) copies[fs::path(copy).replace_extension()] = copy;
    }
  });
  return copies;
}

void require_same_meaning(const Plan& plan, const Ledger& ledger) {
  const auto [path, text] = signature_of(plan);
  const std::optional<std::uint64_t> earlier = ledger.last_written(path);
  if (!earlier || *earlier == digest_of_content(text)) return;
  if (!fs::exists(plan.results_folder / "labels") && !fs::exists(plan.results_folder / kCocoFile))
    return;
  throw InputError(Location{plan.results_folder},
                   "it holds pre-labels in another --format, or of other classes; give -r another "
                   "folder");
}

}  // namespace

std::vector<TextFile> describing_files(const Plan& plan) {
  if (!plan.format) return {};
  std::vector files = {signature_of(plan)};
  if (plan.format != LabelFormat::kCoco)
    files.push_back({plan.results_folder / "classes.txt", format_class_list(plan.spec)});
  if (plan.format == LabelFormat::kYolo)
    files.push_back({plan.results_folder / "data.yaml", format_yolo_description(plan.spec)});
  return files;
}

fs::path path_in_dataset(const Plan& plan, const image::ImageFile& image) {
  return plan.results_folder / "images" / plan.name_of(image.path);
}

void require_consistent_dataset(const Plan& plan, const Ledger& ledger) {
  require_same_meaning(plan, ledger);
  if (!plan.format) return;

  const bool is_coco = plan.format == LabelFormat::kCoco;
  const std::map<fs::path, fs::path> earlier = earlier_copies(plan, ledger);
  std::set<fs::path> seen_again;
  bool has_new_images = false;
  for (const image::ImageFile& image : plan.images) {
    if (is_coco && !utf8_range::IsStructurallyValid(plan.name_of(image.path).string()))
      throw InputError(Location{image.path}, "COCO's names must be UTF-8; rename it");

    const fs::path copy = path_in_dataset(plan, image);
    const auto namesake = earlier.find(fs::path(copy).replace_extension());
    if (namesake == earlier.end()) {
      has_new_images = true;
      continue;
    }
    seen_again.insert(namesake->first);
    std::error_code absent;
    if (fs::equivalent(image.path, copy, absent) ||
        ledger.last_written(copy) == digest_of_file(image.path))
      continue;
    throw InputError(Location{image.path},
                     "the dataset has another image of this name, {}; give -r another folder",
                     namesake->second.string());
  }

  const fs::path file = plan.results_folder / kCocoFile;
  if (!is_coco || earlier.empty() || !fs::exists(file)) return;
  // The one file is written whole, unless it has been edited.
  if (ledger.may_replace(file) ? seen_again.size() < earlier.size() : has_new_images) {
    throw InputError(Location{file},
                     "it labels other images than these; give -r another folder. init joins the "
                     "datasets in a folder");
  }
}

}  // namespace dnv2::inference
