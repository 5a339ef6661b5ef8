#include "commands/init/splits.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/labels/formats.h"
#include "data/labels/label_text.h"

namespace dnv2::init {
namespace {

namespace fs = std::filesystem;
using enum SplitKind;
using Parts = std::vector<spec::FolderPart>;

struct Selection {
  Parts parts;
  std::vector<std::string> lists;

  bool empty() const { return parts.empty() && lists.empty(); }
  bool operator==(const Selection&) const = default;
};

// Finds the folders and lists that a data.yaml names. Also tries each path without its leading
// folders, since the paths are often another machine's, and Roboflow's have one "../" too many.
Selection select_described(const std::vector<std::string>& entries, const Parts& parts,
                           const fs::path& root, const fs::path& file) {
  Selection selection;
  const auto select = [&](const fs::path& path) {
    if (std::error_code ignored; fs::is_regular_file(root / path, ignored)) {
      selection.lists.push_back(path);
      return true;
    }
    const auto is_there = [&](const spec::FolderPart& part) {
      return is_within(part.images, path);
    };
    std::ranges::copy_if(parts, std::back_inserter(selection.parts), is_there);
    return std::ranges::any_of(parts, is_there);
  };
  for (const std::string& entry : entries) {
    const auto is_found = [&](const std::string& ending) {
      if (ending.starts_with("..")) return false;
      return select((file.parent_path() / ending).lexically_normal()) ||
             select(fs::path(ending).lexically_normal());
    };
    if (std::ranges::any_of(path_endings(entry), is_found)) continue;
    log::warning("{}: there are no labelled images at {:?}", (root / file).string(), entry);
  }
  return selection;
}

// Returns whether STEM.txt is a label file and not an image list, as test.txt is for test.jpg.
bool is_label_file(const fs::path& folder, const std::string& stem, const Parts& parts,
                   const Inventory& inventory) {
  const auto has_image = [&](const fs::path& images) {
    const auto found = inventory.images.find(images);
    return found != inventory.images.end() && found->second.contains(stem);
  };
  const auto is_its_part = [&](const spec::FolderPart& part) {
    return folder == part.labels && has_image(part.images);
  };
  return has_image(folder) || std::ranges::any_of(parts, is_its_part);
}

// Finds image lists such as val.txt, one per folder. Of VOC's ImageSets/*, only Main is searched.
std::vector<std::string> find_lists(const Parts& parts, const Inventory& inventory,
                                    std::initializer_list<const char*> stems) {
  std::vector<std::string> lists;
  for (const auto& [folder, present] : inventory.label_files.at(".txt")) {
    if (folder.parent_path().filename() == "ImageSets" && folder.filename() != "Main") continue;
    for (const std::string stem : stems) {
      if (!present.contains(stem) || is_label_file(folder, stem, parts, inventory)) continue;
      const fs::path list = (folder / (stem + ".txt")).lexically_normal();
      const std::string text = read_file(inventory.root / list);
      const bool is_spec = text.find("_config {") != std::string::npos;
      if (text.empty() || is_spec) continue;
      lists.push_back(list);
      break;
    }
  }
  return lists;
}

void split_by_lists(spec::Folder& folder, const Parts& parts, const Inventory& inventory) {
  folder.validation_lists = find_lists(parts, inventory, {"val", "valid", "validation"});
  folder.train_lists = find_lists(parts, inventory, {"train", "trainval"});
  if (!folder.validation_lists.empty()) return;
  folder.validation_lists = find_lists(parts, inventory, {"test"});
  folder.train_lists = find_lists(parts, inventory, {"trainval", "train"});
}

// Drops files such as trainval.json if there are others, since they include the validation images.
void drop_trainval_files(Parts& training) {
  const auto is_trainval = [](const spec::FolderPart& part) {
    return ascii_lower(fs::path(part.labels).filename().string()).find("trainval") !=
           std::string::npos;
  };
  if (!std::ranges::all_of(training, is_trainval)) std::erase_if(training, is_trainval);
}

}  // namespace

SplitKind split_named_by(const fs::path& path) {
  static const std::map<std::string_view, SplitKind> splits = {
      {"train", kTrain},    {"training", kTrain},   {"trainval", kTrain},
      {"val", kValidation}, {"valid", kValidation}, {"validation", kValidation},
      {"test", kTest},      {"testing", kTest}};
  std::string words = ascii_lower(path.string());
  std::ranges::replace_if(
      words, [](unsigned char letter) { return std::isalpha(letter) == 0; }, ' ');
  SplitKind split = kNone;
  for (const std::string_view word : data::split_fields(words)) {
    if (const auto found = splits.find(word); found != splits.end()) split = found->second;
  }
  return split;
}

bool split_as_described(spec::Folder& folder, const Parts& parts,
                        const data::YoloDescription& description, const fs::path& file) {
  const auto select = [&](const std::vector<std::string>& entries) {
    return select_described(entries, parts, folder.root_directory_path, file);
  };
  const Selection train = select(description.train);
  if (train.empty()) return false;
  Selection validation = select(description.validation);
  const bool validates_on_test = validation.empty() || validation == train;
  if (validates_on_test) validation = select(description.test);
  if (validation == train) validation = {};

  folder.train_lists = train.lists;
  folder.validation_lists = validation.lists;
  folder.validation = validation.parts;
  const bool has_lists = !train.lists.empty() || !validation.lists.empty();
  folder.train = has_lists ? parts : train.parts;
  std::erase_if(folder.train, [&](const spec::FolderPart& part) {
    const bool is_unused_test = train.lists.empty() && !validates_on_test &&
                                split_named_by(part.images) == kTest &&
                                std::ranges::count(train.parts, part) == 0;
    return is_unused_test || std::ranges::count(validation.parts, part) > 0;
  });
  return true;
}

void split_by_names(spec::Folder& folder, const Parts& parts, const Inventory& inventory) {
  std::map<SplitKind, Parts> by_split;
  for (const spec::FolderPart& part : parts) {
    SplitKind split = split_named_by(part.labels);
    if (split == kNone) split = split_named_by(part.images);
    by_split[split].push_back(part);
  }
  const bool lists_images = !data::label_format(folder.format).has_file_per_image();
  const bool has_validation = by_split.contains(kValidation);
  folder.train = by_split[kTrain];
  if (lists_images && has_validation) drop_trainval_files(folder.train);
  folder.validation = by_split[has_validation ? kValidation : kTest];
  // Given train.json, a label file whose name has no split is the unsplit original: leave it out.
  if (!lists_images || folder.train.empty()) {
    folder.train.insert(folder.train.end(), by_split[kNone].begin(), by_split[kNone].end());
  }
  if (folder.train.empty()) {
    folder.train = std::exchange(folder.validation, {});
    if (folder.train != by_split[kTest]) folder.validation = by_split[kTest];
  }
  if (folder.validation.empty()) split_by_lists(folder, parts, inventory);
}

}  // namespace dnv2::init
