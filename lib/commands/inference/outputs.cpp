#include "commands/inference/outputs.h"

#include <map>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/inference/drawing.h"
#include "commands/inference/prelabels.h"
#include "image/media_search.h"

namespace dnv2::inference {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

}  // namespace

Outputs::Outputs(const Plan& plan, Ledger& ledger) : plan_(plan), ledger_(ledger) {
  require_consistent_dataset(plan, ledger);
  Diagnostics diagnostics;
  std::map<fs::path, fs::path> owners;  // maps each label file, or else each copy, to its image
  for (const image::ImageFile& image : plan.images) {
    if (is_same_file(image.path, overlay_file(image))) {
      throw InputError(Location{image.path},
                       "its annotated copy would replace it; give -r another folder");
    }
    const fs::path labels = label_file(image);
    for (const fs::path& file : {overlay_file(image), copy_file(image), labels})
      refuse_foreign(file);
    const fs::path place = labels.empty() ? path_in_dataset(plan, image) : labels;
    if (const auto [owner, is_new] = owners.emplace(place, image.path); !is_new) {
      diagnostics.error(
          {image.path.string()},
          fmt::format("it and {} would both be described in {}; rename one",
                      owner->second.lexically_relative(plan.root).string(), place.string()));
    }
  }
  diagnostics.report();
  for (const TextFile& file : describing_files(plan)) refuse_foreign(file.path);
  refuse_foreign(coco_file());
}

void Outputs::start() {
  for (const TextFile& file : describing_files(plan_))
    write_unless_edited(file.path, [&] { return file.text; });
}

void Outputs::refuse_foreign(const fs::path& file) const {
  if (!file.empty() && !ledger_.last_written(file)) ledger_.require(file);
}

void Outputs::write_unless_edited(const fs::path& file,
                                  const std::function<std::string()>& content) {
  if (file.empty()) return;
  if (ledger_.ownership_of(file) != Ledger::Ownership::kEdited)
    return ledger_.write(file, content());
  log::debug("Kept {}", file.string());
  ++edited_files_;
}

std::string Outputs::labels_of(const image::ImageFile& image, const Objects& objects) const {
  const LabelledImage labelled{plan_.name_of(image.path), image.size, objects};
  if (plan_.format == LabelFormat::kYolo) return format_yolo_labels(plan_.spec, labelled);
  if (plan_.format == LabelFormat::kVoc) return format_voc_labels(plan_.spec, labelled);
  return format_labels(plan_.spec, objects);
}

void Outputs::write(const image::ImageFile& image, const Objects& objects) {
  write_unless_edited(copy_file(image), [&] { return read_file(image.path); });
  write_unless_edited(label_file(image), [&] { return labels_of(image, objects); });
  write_unless_edited(overlay_file(image),
                      [&] { return encode_overlay(plan_.spec, image, objects); });
}

void Outputs::finish(std::span<const Objects> by_image) {
  write_unless_edited(coco_file(), [&] {
    std::vector<LabelledImage> images;
    images.reserve(by_image.size());
    for (std::size_t i = 0; i < by_image.size(); ++i) {
      images.push_back({plan_.name_of(plan_.images[i].path), plan_.images[i].size, by_image[i]});
    }
    return format_coco_file(plan_.spec, plan_.category_ids, images);
  });

  if (const std::int64_t count = edited_files_; count > 0) {
    log::info("Kept {} {} that had been edited, which -v lists. Remove one to have it written anew",
              count, noun_for(count, "file"));
  }
  const fs::path& folder = plan_.results_folder;
  if (plan_.spec.writes_overlays)
    log::info("The annotated images are in {}", (folder / image::kAnnotatedImages).string());
  if (plan_.format) {
    log::info("{} is a dataset of the images with their pre-labels", folder.string());
  } else if (plan_.spec.writes_labels) {
    log::info("The KITTI label files are in {}", (folder / "labels").string());
  }
}

fs::path Outputs::label_file(const image::ImageFile& image) const {
  if (!plan_.spec.writes_labels || plan_.format == LabelFormat::kCoco) return {};
  const char* extension = plan_.format == LabelFormat::kVoc ? ".xml" : ".txt";
  return plan_.results_folder / "labels" / plan_.name_of(image.path).replace_extension(extension);
}

fs::path Outputs::overlay_file(const image::ImageFile& image) const {
  if (!plan_.spec.writes_overlays) return {};
  return plan_.results_folder / image::kAnnotatedImages / plan_.name_of(image.path);
}

// It is a copy and not a link, since some programs repair an image in place.
fs::path Outputs::copy_file(const image::ImageFile& image) const {
  if (!plan_.format) return {};
  const fs::path copy = path_in_dataset(plan_, image);
  return is_same_file(image.path, copy) ? fs::path() : copy;
}

fs::path Outputs::coco_file() const {
  return plan_.format == LabelFormat::kCoco ? plan_.results_folder / kCocoFile : fs::path();
}

}  // namespace dnv2::inference
