#include "data/labels/part_pairs.h"

#include <set>

#include "base/paths.h"
#include "data/labels/folder_walk.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

// Returns the paths of all images under a folder, from that folder. Follows links.
std::vector<std::string> images_under(const fs::path& top) {
  std::vector<std::string> paths;
  walk_folders(top, [&](const fs::path& folder, const std::vector<std::string>& files) {
    for (const std::string& name : files) {
      if (image::has_any_image_extension(name)) paths.push_back((folder / name).lexically_normal());
    }
  });
  return paths;
}

}  // namespace

// Lists a folder's images by stem. Where stems clash, a TIFF or an undecodable file gives way.
std::vector<std::string> PartPairer::image_files(const fs::path& folder) {
  const std::vector<std::string> names = list_files(folder);
  std::map<std::string_view, std::string_view> by_stem;
  for (const std::string& name : names) {
    if (!image::has_image_extension(name) || image::has_tiff_extension(name)) continue;
    const auto [first, is_new] = by_stem.emplace(without_image_extension(name), name);
    if (is_new) continue;
    diagnostics_.error(
        {folder / name},
        fmt::format("{} has the same label file; rename or remove one", first->second));
  }
  for (const auto is_candidate : {image::has_tiff_extension, image::has_any_image_extension}) {
    for (const std::string& name : names) {
      if (is_candidate(name)) by_stem.emplace(without_image_extension(name), name);
    }
  }
  if (by_stem.empty()) throw InputError("there is no image; {}", describe_folder(folder));
  std::vector<std::string> images;
  images.reserve(by_stem.size());
  for (const auto& [stem, name] : by_stem) images.emplace_back(name);
  return images;
}

PartPairer::LabelFolder& PartPairer::label_folder(const fs::path& labels, bool holds_images) {
  const auto [found, is_new] = label_folders_.try_emplace(labels);
  LabelFolder& folder = found->second;
  if (!is_new || labels.empty()) return folder;
  for (const fs::path name : list_files(labels)) {
    if (lower_extension(name) != format_.extension) continue;
    const std::string stem = name.stem();
    folder.by_stem.emplace(stem, name);
    const std::string loose = loose_name(stem);
    folder.stem_by_loose_name.emplace(loose, stem);
    folder.stem_by_loose_name.emplace(without_upload_prefix(loose), stem);
    // Text files in an image folder may be lists or notes, so they need no matching image.
    if (!(holds_images && format_.extension == ".txt") && name != "classes.txt")
      folder.is_used.emplace(stem, false);
  }
  if (folder.by_stem.empty()) {
    throw InputError("there is no {} file for its images; {}", format_.extension,
                     describe_folder(labels));
  }
  return folder;
}

std::vector<ImagePair> PartPairer::pair_files(const fs::path& images, const fs::path& labels) {
  LabelFolder& folder = label_folder(labels, labels == images);
  const std::vector<std::string> names = image_files(images);
  std::vector<ImagePair> pairs(names.size());
  std::set<std::string> taken;
  const auto take = [&](std::size_t image, const std::string& stem) {
    const auto file = folder.by_stem.find(stem);
    if (pairs[image].is_labelled() || file == folder.by_stem.end() || !taken.insert(stem).second)
      return;
    pairs[image].label_file = labels / file->second;
    folder.is_used[stem] = true;
  };
  // Exact names go first, so that a loose match cannot take another image's labels.
  for (std::size_t i = 0; i < names.size(); ++i) {
    pairs[i].image = images / names[i];
    take(i, std::string(without_image_extension(names[i])));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto loose = folder.stem_by_loose_name.find(loose_name(names[i]));
    if (loose != folder.stem_by_loose_name.end()) take(i, loose->second);
  }
  return pairs;
}

std::vector<ImagePair> PartPairer::pair_entries(const fs::path& images, const fs::path& file,
                                                std::vector<AnnotatedFrame> entries) {
  if (!image_trees_.contains(images)) image_trees_.emplace(images, images_under(images));
  const ImageIndex& index = image_trees_.at(images);
  std::vector<ImagePair> pairs;
  std::map<std::size_t, std::string> taken_by;
  std::vector<std::string> missing;
  for (AnnotatedFrame& entry : entries) {
    const std::string name = image_name(entry);
    if (name.empty()) continue;  // the reader has reported it
    diagnostics_.attempt({file}, [&] {
      const std::optional<std::size_t> found = index.find(name);
      if (!found) return missing.push_back(name);
      const std::string& first = taken_by.emplace(*found, name).first->second;
      if (first != name)
        throw InputError("it lists {:?} and {:?}, but only {} is there", first, name,
                         index.paths()[*found]);
      pairs.push_back({.image = images / index.paths()[*found], .entry = std::move(entry)});
    });
  }
  if (pairs.empty() && !missing.empty()) {
    diagnostics_.error(
        {file}, fmt::format("it lists {:?}, which is not in {}", missing[0], images.string()));
    return pairs;
  }
  for (const std::string& name : missing) {
    diagnostics_.warn_once({file}, "it lists {:?}, which is not in {}, so its labels are left out",
                           name, images.string());
  }
  return pairs;
}

std::vector<std::string> PartPairer::unused_label_files() const {
  std::vector<std::string> files;
  for (const auto& [path, folder] : label_folders_) {
    for (const auto& [stem, is_used] : folder.is_used) {
      if (!is_used) files.push_back(path / folder.by_stem.at(stem));
    }
  }
  return files;
}

}  // namespace dnv2::data
