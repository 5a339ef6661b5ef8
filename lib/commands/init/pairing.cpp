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
#include "data/labels/coco.h"
#include "data/labels/label_text.h"
#include "data/labels/limits.h"
#include "data/labels/yolo.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using spec::LabelFormat;
using Stems = std::set<std::string>;

// Orders the folders of images that some labels could belong to. The splits of a dataset often use
// the same file names, so labels/train must prefer images/train to images/val.
auto closeness(const fs::path& labels, const fs::path& images) {
  const auto is_shared = [&](const fs::path& step) { return std::ranges::count(labels, step) > 0; };
  return std::tuple(labels == images, role_of(labels) == role_of(images),
                    std::ranges::count_if(images, is_shared));
}

std::optional<LabelFormat> format_of_line(data::Fields fields) {
  const bool has_kitti_length = fields.size() == 15 || fields.size() == 16;
  if (!data::parse_number(fields[0])) {
    return has_kitti_length ? std::optional(LabelFormat::kKitti) : std::nullopt;
  }
  const auto is_in_pixels = [](std::string_view field) {
    return data::parse_number(field).value_or(0) > 2;
  };
  if (has_kitti_length && std::ranges::any_of(fields.subspan(1), is_in_pixels))
    return LabelFormat::kKitti;
  return fields.size() >= 5 ? std::optional(LabelFormat::kYolo) : std::nullopt;
}

// By the first line that is like either KITTI's or YOLO's. A README may have such a line, so only
// files with an image's name count.
std::optional<LabelFormat> format_of_texts(const fs::path& folder, const Stems& stems,
                                           const Stems& image_stems) {
  std::optional<LabelFormat> format;
  for (const std::string& stem : stems) {
    if (!image_stems.contains(stem)) continue;
    try {
      data::for_each_line(folder / (stem + ".txt"), data::kMaxLabelFileBytes,
                          [&](const Location&, std::string_view line) {
                            if (!format) format = format_of_line(data::split_fields(line));
                          });
    } catch (const InputError&) {
      continue;  // if it is a label file, its reader will say what is wrong
    }
    if (format) break;
  }
  return format;
}

struct LabelFolder {
  fs::path path;
  Stems unclaimed;
  bool is_certain = true;  // of its format; if all its files are empty, it could be in any
  std::size_t size = unclaimed.size();
};

// Gives each label file to one folder of images, and one folder of labels to each of those.
LabelledImages pair_folders(LabelFormat format, std::vector<LabelFolder> folders,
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
      candidates.push_back(
          {{closeness(labels.path, images), labels.is_certain, stems.size()}, &labels, &images});
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::rank);

  LabelledImages found{format};
  std::set<fs::path> paired;
  std::map<const LabelFolder*, fs::path> rivals;
  for (const auto& [rank, labels, images] : candidates) {
    if (labels->unclaimed.empty()) continue;
    const Stems& stems = inventory.images.at(*images);
    std::vector<std::string> shared;
    std::ranges::set_intersection(stems, labels->unclaimed, std::back_inserter(shared));
    if (2 * shared.size() < std::min(stems.size(), labels->size)) continue;  // alike by chance
    if (!paired.insert(*images).second) {
      if (labels->is_certain) rivals.emplace(labels, *images);
      continue;
    }
    for (const std::string& stem : shared) labels->unclaimed.erase(stem);
    found.parts.push_back({*images, labels->path});
    found.image_count += shared.size();
  }
  for (const auto& [labels, images] : rivals) {
    if (labels->unclaimed.size() == labels->size) found.rivals.push_back({images, labels->path});
  }
  return found;
}

std::vector<LabelledImages> pair_text_labels(const Inventory& inventory) {
  Stems image_stems;
  for (const auto& [path, stems] : inventory.images) image_stems.insert(stems.begin(), stems.end());
  std::map<fs::path, std::optional<LabelFormat>> format_of;
  for (const auto& [path, stems] : inventory.texts)
    format_of[path] = format_of_texts(inventory.root / path, stems, image_stems);
  const auto pair_as = [&](LabelFormat format) {
    std::vector<LabelFolder> folders;
    for (const auto& [path, stems] : inventory.texts) {
      const std::optional<LabelFormat>& own = format_of.at(path);
      if (own.value_or(format) == format) folders.push_back({path, stems, own.has_value()});
    }
    return pair_folders(format, std::move(folders), inventory);
  };
  std::vector<LabelledImages> found;
  for (const LabelFormat format : {LabelFormat::kKitti, LabelFormat::kYolo}) {
    LabelledImages labelled = pair_as(format);
    const auto is_certain = [&](const spec::FolderPart& part) {
      return format_of.at(part.labels).has_value();
    };
    if (std::ranges::any_of(labelled.parts, is_certain)) found.push_back(std::move(labelled));
  }
  return found;
}

// Text files with the images' names and no sound line: the likelier reader will explain them.
LabelledImages pair_unreadable_labels(const Inventory& inventory) {
  std::vector<LabelFolder> folders;
  for (const auto& [path, stems] : inventory.texts) folders.push_back({path, stems});
  const bool has_classes = std::ranges::any_of(inventory.others, [](const fs::path& file) {
    return is_class_list(file) || data::has_yaml_extension(file);
  });
  return pair_folders(has_classes ? LabelFormat::kYolo : LabelFormat::kKitti, std::move(folders),
                      inventory);
}

LabelledImages pair_voc_labels(const Inventory& inventory) {
  std::vector<LabelFolder> folders;
  for (const auto& [path, stems] : inventory.xml_files) folders.push_back({path, stems});
  return pair_folders(LabelFormat::kVoc, std::move(folders), inventory);
}

// COCO's own captions and keypoints describe the same images as its instances.
std::vector<fs::path> json_files(const Inventory& inventory) {
  std::vector<fs::path> files;
  std::ranges::copy_if(inventory.others, std::back_inserter(files), [](const fs::path& file) {
    const std::string name = ascii_lower(file.filename().string());
    return name.ends_with(".json") && !name.starts_with("captions_");
  });
  const auto is_instances = [](const fs::path& file) {
    return file.filename().string().starts_with("instances_");
  };
  if (std::ranges::any_of(files, is_instances)) std::erase_if(files, std::not_fn(is_instances));
  return files;
}

// The folder that a COCO file's names start from, judged by the first of them that is there.
std::optional<fs::path> find_coco_images(const fs::path& file,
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

LabelledImages pair_coco_labels(const Inventory& inventory) {
  LabelledImages found{LabelFormat::kCoco};
  for (const fs::path& file : json_files(inventory)) {
    const std::vector<std::string> names = data::peek_at_coco_file(inventory.root / file);
    if (const std::optional<fs::path> images = find_coco_images(file, names, inventory)) {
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
  std::vector<LabelledImages> found = pair_text_labels(inventory);
  found.push_back(pair_coco_labels(inventory));
  found.push_back(pair_voc_labels(inventory));
  const auto is_absent = [](const LabelledImages& labelled) { return labelled.parts.empty(); };
  if (std::ranges::all_of(found, is_absent)) found.push_back(pair_unreadable_labels(inventory));
  std::erase_if(found, is_absent);
  std::ranges::sort(found, {}, &LabelledImages::format);
  for (LabelledImages& labelled : found)
    std::ranges::stable_sort(labelled.parts, {}, &spec::FolderPart::images);
  return found;
}

}  // namespace dnv2::init
