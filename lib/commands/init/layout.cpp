#include "commands/init/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "commands/init/inventory.h"
#include "commands/init/pairing.h"
#include "commands/init/splits.h"
#include "data/labels/formats.h"
#include "data/labels/yolo.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;

constexpr float kValidationPercent = 20;
constexpr std::uint32_t kSplitSeed = 42;

[[noreturn]] void explain_no_labels(const Inventory& inventory) {
  const std::string root = inventory.root;
  if (inventory.images.empty()) {
    throw InputError(
        "there are no images under {}; --data is the folder that holds both the images "
        "and their labels; {}",
        root, describe_folder(root));
  }
  const auto& [folder, stems] = *inventory.images.begin();
  const std::string& stem = *stems.begin();
  std::vector<std::string> ways;
  for (const data::LabelFormat& format : data::label_formats()) {
    ways.push_back(format.has_file_per_image()
                       ? fmt::format("{}{} ({})", stem, format.extension, format.name)
                       : fmt::format("an entry in a {} file ({})", format.extension, format.name));
  }
  throw InputError("there are images under {}, but no labels for them. The image {} needs {}; {}",
                   root, stem, fmt::join(ways, " or "), describe_folder(root));
}

LabelledImages choose_format(const Inventory& inventory, std::string_view asked) {
  const std::vector<LabelledImages> found = pair_labels_with_images(inventory);
  const auto most = std::ranges::max_element(found, {}, &LabelledImages::image_count);
  const auto chosen =
      asked.empty() ? most : std::ranges::find(found, asked, &LabelledImages::format);
  if (found.empty()) explain_no_labels(inventory);
  if (chosen == found.end()) {
    throw InputError("--format is {}, but the labels under {} are {}", asked,
                     inventory.root.string(), most->format);
  }
  for (const LabelledImages& other : found) {
    if (other.unreadable_file && (asked.empty() || &other == &*chosen)) {
      throw InputError("{}", *other.unreadable_file);
    }
    if (!asked.empty() || &other == &*chosen) continue;
    log::info("There are also labels for {} images that --format {} would read", other.image_count,
              other.format);
  }
  return *chosen;
}

std::optional<fs::path> find_class_names(const Inventory& inventory) {
  std::vector<fs::path> described = inventory.class_files;
  std::erase_if(described, [&](const fs::path& file) {
    return !data::is_yolo_description(inventory.root / file);
  });
  const auto usual = std::ranges::find(described, "data", &fs::path::stem);
  if (!described.empty()) return usual == described.end() ? described.front() : *usual;
  const auto list = std::ranges::find_if(inventory.class_files, is_class_list);
  return list == inventory.class_files.end() ? std::nullopt : std::optional(*list);
}

void log_images_left_out(const Inventory& inventory, const spec::Folder& folder) {
  for (const auto& [path, stems] : inventory.images) {
    const auto holds = [&](const spec::FolderPart& part) {
      return data::label_format(folder.format).has_file_per_image() ? path == part.images
                                                                    : is_within(path, part.images);
    };
    if (std::ranges::any_of(folder.train, holds) || std::ranges::any_of(folder.validation, holds))
      continue;
    log::info("Left out {} images in {}: they have no labels, or are in neither set", stems.size(),
              (inventory.root / path).lexically_normal().string());
  }
}

}  // namespace

spec::Folder recognise_layout(const fs::path& root, std::string_view format) {
  const Inventory inventory = take_inventory(root);
  const LabelledImages labelled = choose_format(inventory, format);
  for (const auto& [images, labels] : labelled.duplicates) {
    log::warning(
        "{} is not read, since another folder has labels for {}. If both are meant, put "
        "their files in one folder, and list the validation images in val.txt",
        (root / labels).string(), (root / images).lexically_normal().string());
  }
  spec::Folder folder{.root_directory_path = root, .format = std::string(labelled.format)};

  bool is_described = false;
  if (data::label_format(folder.format).numbers_classes) {
    if (const std::optional<fs::path> file = find_class_names(inventory)) {
      folder.class_names_file = *file;
      is_described = split_as_described(folder, labelled.parts,
                                        data::read_yolo_description(root / *file), *file);
    }
  }
  if (!is_described) split_by_names(folder, labelled.parts, inventory);
  if (folder.validation.empty() && folder.validation_lists.empty()) {
    folder.val_split = kValidationPercent;
    folder.random_seed = kSplitSeed;
  }
  log_images_left_out(inventory, folder);
  return folder;
}

}  // namespace dnv2::init
