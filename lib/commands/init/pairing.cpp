#include "commands/init/pairing.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <optional>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "commands/init/splits.h"
#include "data/labels/formats.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using data::LabelFormat;
using Stems = std::set<std::string>;

// Returns a sort key for how well an image folder matches a label path. A dataset's splits often
// use the same file names, so labels/train must prefer images/train to images/val.
auto closeness(const fs::path& labels, const fs::path& images) {
  const auto is_shared = [&](const fs::path& step) { return std::ranges::count(labels, step) > 0; };
  return std::tuple(labels == images, split_named_by(labels) == split_named_by(images),
                    std::ranges::count_if(images, is_shared));
}

// Returns the format of the first file in a folder that any format recognises, or null. A README
// may look like labels, so only the files that are named after an image count.
const LabelFormat* format_of_folder(const fs::path& folder, std::string_view extension,
                                    const Stems& stems, const Stems& image_stems) {
  for (const std::string& stem : stems) {
    if (!image_stems.contains(stem)) continue;
    for (const LabelFormat& format : data::label_formats()) {
      if (format.extension != extension || !format.has_file_per_image()) continue;
      if (format.recognises(folder / (stem + std::string(extension)))) return &format;
    }
  }
  return nullptr;
}

struct LabelFolder {
  fs::path path;
  Stems unclaimed;
  bool has_known_format = true;  // false if no file reveals the label format, as when all are empty
  std::size_t size = unclaimed.size();
};

// Pairs label folders with image folders. A label file and an image folder are each used only once.
LabelledImages pair_folders(std::string_view format, std::vector<LabelFolder> folders,
                            const Inventory& inventory) {
  using Rank = std::tuple<decltype(closeness({}, {})), bool, std::size_t>;
  struct Candidate {
    Rank rank;
    LabelFolder* labels;
    const fs::path* images;
  };
  std::vector<Candidate> candidates;
  for (LabelFolder& labels : folders) {
    for (const auto& [images, stems] : inventory.images) {
      candidates.push_back({{closeness(labels.path, images), labels.has_known_format, stems.size()},
                            &labels,
                            &images});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::rank);

  LabelledImages found{format};
  std::set<fs::path> paired;
  std::map<const LabelFolder*, fs::path> duplicates;
  for (const auto& [rank, labels, images] : candidates) {
    if (labels->unclaimed.empty()) continue;
    const Stems& stems = inventory.images.at(*images);
    std::vector<std::string> shared;
    std::ranges::set_intersection(stems, labels->unclaimed, std::back_inserter(shared));
    // Folders that share under half of the smaller one's names match only by chance.
    if (2 * shared.size() < std::min(stems.size(), labels->size)) continue;
    if (!paired.insert(*images).second) {
      if (labels->has_known_format) duplicates.emplace(labels, *images);
      continue;
    }
    for (const std::string& stem : shared) labels->unclaimed.erase(stem);
    found.parts.push_back({*images, labels->path});
    found.image_count += shared.size();
  }
  for (const auto& [labels, images] : duplicates) {
    if (labels->unclaimed.size() == labels->size)
      found.duplicates.push_back({images, labels->path});
  }
  return found;
}

// Matches per-image label files to images by name. Returns no matches unless at least one of the
// matched folders is recognisably in `format`.
LabelledImages pair_by_name(const LabelFormat& format, const Inventory& inventory) {
  Stems image_stems;
  for (const auto& [path, stems] : inventory.images) image_stems.insert(stems.begin(), stems.end());
  std::vector<LabelFolder> folders;
  std::set<fs::path> recognised;
  for (const auto& [path, stems] : inventory.label_files.at(format.extension)) {
    const LabelFormat* own =
        format_of_folder(inventory.root / path, format.extension, stems, image_stems);
    if (own == &format) recognised.insert(path);
    if (own == &format || !own) folders.push_back({path, stems, own != nullptr});
  }
  const LabelledImages found = pair_folders(format.name, std::move(folders), inventory);
  const auto is_recognised = [&](const spec::FolderPart& part) {
    return recognised.contains(part.labels);
  };
  return std::ranges::any_of(found.parts, is_recognised) ? found : LabelledImages{};
}

// Matches to images the text files that are named after them but have no valid line. These count as
// YOLO if there is a class list, else as KITTI, so that a reader can explain what is wrong.
LabelledImages pair_unreadable_labels(const Inventory& inventory) {
  std::vector<LabelFolder> folders;
  for (const auto& [path, stems] : inventory.label_files.at(".txt"))
    folders.push_back({path, stems});
  return pair_folders(inventory.class_files.empty() ? "kitti" : "yolo", std::move(folders),
                      inventory);
}

// Lists a format's label files, except COCO's captions and keypoints, which repeat the same images.
std::vector<fs::path> list_files_of(const LabelFormat& format, const Inventory& inventory) {
  std::vector<fs::path> files;
  std::ranges::copy_if(inventory.list_files, std::back_inserter(files), [&](const fs::path& file) {
    return lower_extension(file) == format.extension &&
           !ascii_lower(file.filename().string()).starts_with("captions_");
  });
  const auto is_instances = [](const fs::path& file) {
    return file.filename().string().starts_with("instances_");
  };
  if (std::ranges::any_of(files, is_instances)) std::erase_if(files, std::not_fn(is_instances));
  return files;
}

// Returns the folder that a label file's image names are relative to, going by the first one found.
std::optional<fs::path> find_listed_images(const fs::path& file,
                                           const std::vector<std::string>& names,
                                           const Inventory& inventory) {
  std::set<fs::path> starts = {"."};
  for (const auto& [folder, stems] : inventory.images) {
    for (fs::path start = folder; !start.empty(); start = start.parent_path()) starts.insert(start);
  }
  const fs::path beside = file.has_parent_path() ? file.parent_path() : ".";
  const auto rank = [&](const fs::path& start) {
    return std::pair(closeness(file, start), start == beside);
  };
  for (const std::string& name : names) {
    for (const std::string& ending : path_endings(name)) {
      auto holders = starts | std::views::filter([&](const fs::path& start) {
                       std::error_code ignored;
                       return fs::is_regular_file(inventory.root / start / ending, ignored);
                     });
      if (!holders.empty()) return *std::ranges::max_element(holders, {}, rank);
    }
  }
  return std::nullopt;
}

// Pairs the labels of a format whose files list their images, such as COCO.
LabelledImages pair_by_list(const LabelFormat& format, const Inventory& inventory) {
  LabelledImages found{format.name};
  for (const fs::path& file : list_files_of(format, inventory)) {
    std::vector<std::string> names;
    try {
      names = format.list_images(inventory.root / file);
    } catch (const InputError& failure) {
      found.unreadable_file = failure.what();
    }
    if (const std::optional<fs::path> images = find_listed_images(file, names, inventory)) {
      found.parts.push_back({*images, file});
      found.image_count += names.size();
    } else if (!names.empty()) {
      log::warning("{} is left out: its images, such as {:?}, are not in {}", file.string(),
                   names.front(), inventory.root.string());
    }
  }
  return found;
}

}  // namespace

std::vector<LabelledImages> pair_labels_with_images(const Inventory& inventory) {
  std::vector<LabelledImages> found;
  for (const LabelFormat& format : data::label_formats()) {
    found.push_back((format.has_file_per_image() ? pair_by_name : pair_by_list)(format, inventory));
  }
  const auto has_no_parts = [](const LabelledImages& labelled) { return labelled.parts.empty(); };
  if (std::ranges::all_of(found, has_no_parts)) found.push_back(pair_unreadable_labels(inventory));
  std::erase_if(found, [](const LabelledImages& labelled) {
    return labelled.parts.empty() && !labelled.unreadable_file;
  });
  for (LabelledImages& labelled : found)
    std::ranges::stable_sort(labelled.parts, {}, &spec::FolderPart::images);
  return found;
}

}  // namespace dnv2::init
