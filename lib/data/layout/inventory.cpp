#include <algorithm>
#include <cmath>
#include <ranges>
#include <regex>
#include <unordered_set>

#include "base/files.h"
#include "base/folder_walk.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/labels/file_names.h"
#include "data/layout/evidence.h"
#include "image/media_search.h"

namespace dnv2::layout {
namespace {

using Names = std::unordered_set<std::string>;

bool is_allowed(const fs::path& path, const std::vector<fs::path>& allowed) {
  return allowed.empty() ||
         std::ranges::any_of(allowed, [&](const fs::path& top) { return is_within(path, top); });
}

bool is_class_file(const fs::path& file) {
  const std::string name = ascii_lower(file.filename().string());
  return name.ends_with("classes.txt") || name == "class_names.txt" || name == "labels.txt" ||
         name.ends_with(".names") || name.ends_with(".labels") || data::is_yolo_description(file);
}

// Returns the loose name of the image that a label file or an entry is for.
std::string image_named(std::string_view name, const Names& images) {
  const std::string loose = data::loose_name(name);
  return images.contains(loose) ? loose : std::string(data::without_upload_prefix(loose));
}

// CVAT gives every label a score of 1, and a whole number in a score's place is a track's id.
bool has_score(const data::Object& object) {
  return object.score && *object.score != std::floor(*object.score);
}

// Gives a folder's source the first format whose reader takes three of its files, or else the most.
void sample_files(LabelSource& source, const fs::path& root, const Names& images) {
  std::map<const data::LabelFormat*, int> votes{{nullptr, 0}};
  for (const fs::path file : source.files) {
    const std::string name = image_named(file.stem().string(), images);
    if (!images.contains(name)) continue;
    for (const data::LabelFormat& format : data::label_formats()) {
      std::optional<data::AnnotatedFrame> frame = try_label_file(format, root / source.path / file);
      if (!frame) continue;
      source.is_scored =
          (source.is_scored || !source.format) && std::ranges::any_of(frame->objects, has_score);
      source.omits_empty_files =
          format.unlabelled == data::Unlabelled::kError && frame->objects[0].score == 1;
      source.image_folder = data::written_folder(frame->id);
      source.sample = {name, frame->size};
      if (++votes[&format] > votes[source.format]) source.format = &format;
      if (votes[&format] == 3) return;
      break;
    }
  }
}

// Adds a source for each folder of images that a file lists, if it is in any format that lists
// them.
void add_list(Inventory& inventory, const fs::path& file, const Names& images,
              std::string_view asked) {
  for (const data::LabelFormat& format : data::label_formats()) {
    if (format.extension != lower_extension(file) || !format.read_all) continue;
    data::LabelDiagnostics ignored;
    data::LabelList list;
    try {
      list = format.read_all(inventory.root / file, ignored);
    } catch (const InputError& damage) {
      std::string text = read_file(inventory.root / file);
      if (text.empty()) inventory.empty_file = file;
      std::erase(text, '\0');  // in case it is UTF-16
      if (text.find(format.marker) == std::string::npos || (!asked.empty() && asked != format.name))
        continue;
      throw InputError(Location{inventory.root / file, damage.where().line}, "{}", damage.reason());
    }
    auto objects =
        list.frames | std::views::transform(&data::AnnotatedFrame::objects) | std::views::join;
    const bool is_scored =
        2 * std::ranges::count_if(objects, has_score) > std::ranges::distance(objects);
    std::map<fs::path, LabelSource> by_folder;
    for (const data::AnnotatedFrame& frame : list.frames) {
      const std::string name = image_name(frame);
      const fs::path folder = data::written_folder(name);
      LabelSource& source =
          by_folder
              .try_emplace(
                  folder,
                  LabelSource{file, format.extension, &format, {}, {}, is_scored, false, folder})
              .first->second;
      source.sample = {*source.names.insert(image_named(name, images)).first, frame.size};
    }
    for (auto& [folder, source] : by_folder) inventory.sources.push_back(std::move(source));
    if (!list.frames.empty()) return;
  }
}

}  // namespace

Inventory take_inventory(const fs::path& root, const Allowed& allowed, std::string_view format) {
  Inventory inventory{root};
  Names images;
  std::vector<fs::path> class_files = allowed.classes;
  std::map<std::pair<fs::path, std::string_view>, std::vector<std::string>> label_files;
  walk_folders(root, [&](const fs::path& folder, const std::vector<std::string>& files) {
    if (image::is_among_annotated(folder)) return;
    for (const std::string& name : files) {
      const fs::path file = (folder / name).lexically_normal();
      const auto known = std::ranges::find(data::label_formats(), lower_extension(name),
                                           &data::LabelFormat::extension);
      if (image::has_any_image_extension(name)) {
        if (is_allowed(folder, allowed.images))
          inventory.images[folder].emplace(*images.insert(data::loose_name(name)).first, name);
      } else if (is_class_file(root / file)) {
        if (allowed.classes.empty()) class_files.push_back(file);
      } else if (known != data::label_formats().end()) {
        label_files[{folder, known->extension}].push_back(name);
      }
    }
  });
  for (const fs::path& file : class_files) {
    ClassFile& added = inventory.class_files.emplace_back(file, !allowed.classes.empty());
    Diagnostics().attempt([&] { added.description = data::read_yolo_description(root / file); });
  }
  for (auto& [key, files] : label_files) {
    // KITTI's calib folders have a text file for each image, but hold no labels.
    if (key.first.filename() == "calib" && !inventory.images.contains(key.first)) continue;
    LabelSource source{key.first, key.second};
    bool is_named_after_images = false;
    for (const std::string& name : files) {
      const fs::path file = (source.path / name).lexically_normal();
      const std::string image = image_named(file.stem().string(), images);
      source.names.insert(image);
      if (images.contains(image)) {
        is_named_after_images = true;
      } else if (std::ranges::any_of(data::label_formats(), [&](const auto& other) {
                   return try_label_file(other, root / file).has_value();
                 })) {
        inventory.stray_labels.push_back(file);
      } else if (source.extension == ".txt") {
        inventory.text_files.push_back(file);
      } else if (is_allowed(file, allowed.labels)) {
        add_list(inventory, file, images, format);
      }
    }
    source.files = std::move(files);
    if (!is_named_after_images || !is_allowed(source.path, allowed.labels)) continue;
    sample_files(source, root, images);
    inventory.sources.push_back(std::move(source));
  }
  // Ultralytics saves predictions without their scores. Labels that the user names are wanted
  // anyway.
  const std::regex predicted(
      "(.*/)?(runs/(detect|segment|obb|pose)|predict[0-9]*|predictions)(/.*)?");
  for (LabelSource& source : inventory.sources) {
    if (std::regex_match(source.path.string(), predicted)) source.is_scored = true;
    if (std::ranges::count(allowed.labels, source.path) > 0) source.is_scored = false;
  }
  return inventory;
}

}  // namespace dnv2::layout
