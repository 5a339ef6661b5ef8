#include "data/labels/part_pairs.h"

#include <algorithm>
#include <set>

#include "base/folder_walk.h"
#include "base/paths.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

// Returns the paths, from `root`, of all images under these folders.
std::vector<std::string> images_under(const std::set<fs::path>& tops, const fs::path& root) {
  std::vector<std::string> paths;
  for (const fs::path& top : tops) {
    walk_folders(top, [&](const fs::path& folder, const std::vector<std::string>& files) {
      const fs::path prefix = top.lexically_relative(root) / folder;
      for (const std::string& name : files) {
        if (image::has_any_image_extension(name))
          paths.push_back((prefix / name).lexically_normal());
      }
    });
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  return paths;
}

std::string last_folder(const std::string& path) { return written_folder(path).filename(); }

}  // namespace

PartPairer::ImageTree::ImageTree(std::vector<std::string> paths) : index(std::move(paths)) {
  for (const std::string& path : index.paths()) folder_names.insert(last_folder(path));
}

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

PairsByFolder PartPairer::pair_entries(const std::set<fs::path>& folders, const fs::path& file,
                                       std::vector<AnnotatedFrame> entries) {
  if (!image_trees_.contains(folders)) image_trees_.emplace(folders, images_under(folders, root_));
  const ImageIndex& index = image_trees_.at(folders).index;
  const std::set<std::string>& real_names = image_trees_.at(folders).folder_names;
  // Once the file calls a folder by its real name, an entry for batch2/7.jpg cannot mean
  // batch1/7.jpg.
  const auto is_in_real_folder = [&](const AnnotatedFrame& entry) {
    const std::string folder = last_folder(entry.id);
    return !folder.empty() && real_names.contains(folder);
  };
  const bool names_folders = std::ranges::any_of(entries, is_in_real_folder);

  PairsByFolder pairs;
  std::map<std::size_t, std::string> taken_by;
  std::vector<std::string> missing;
  for (AnnotatedFrame& entry : entries) {
    const std::string name = image_name(entry);
    if (name.empty()) continue;  // the reader has reported it
    diagnostics_.attempt({file}, [&] {
      const bool is_elsewhere =
          names_folders && !last_folder(name).empty() && !is_in_real_folder(entry);
      const std::optional<std::size_t> found = is_elsewhere ? std::nullopt : index.find(name);
      if (!found) return missing.push_back(name);
      const std::string& first = taken_by.emplace(*found, name).first->second;
      if (first != name)
        throw InputError("it lists {:?} and {:?}, but only {} is there", first, name,
                         index.paths()[*found]);
      const fs::path image = (root_ / index.paths()[*found]).lexically_normal();
      fs::path folder = image.parent_path();
      while (!folders.contains(folder) && folder.has_relative_path()) folder = folder.parent_path();
      pairs[folder].push_back({.image = image, .entry = std::move(entry)});
    });
  }
  const std::string place = folders.size() == 1 ? folders.begin()->string() : "the folders in use";
  if (pairs.empty() && !missing.empty()) {
    diagnostics_.error({file}, fmt::format("it lists {:?}, which is not in {}", missing[0], place));
    return pairs;
  }
  for (const std::string& name : missing) {
    diagnostics_.warn_once({file}, "it lists {:?}, which is not in {}, so its labels are left out",
                           name, place);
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
