// Finds the training and validation split that a dataset already has.

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/labels/file_names.h"
#include "data/layout/evidence.h"

namespace dnv2::layout {
namespace {

using Parts = std::vector<spec::FolderPart>;
using enum SplitKind;

// What a key of a data.yaml selects: folders of images, and files that list images.
struct Selection {
  std::set<fs::path> folders;
  std::vector<std::string> lists;

  bool empty() const { return folders.empty() && lists.empty(); }
  bool operator==(const Selection&) const = default;
};

// A data.yaml often has another machine's paths, and Roboflow's has a "../" too many. So the
// longest ending of each path that exists is taken, under the `path` key, the file's folder or the
// root.
Selection select(const ClassFile& file, const std::vector<std::string>& entries,
                 const Inventory& inventory) {
  std::vector<fs::path> bases;
  for (const std::string& ending : path_endings(file.description.folder)) {
    bases.insert(bases.end(), {file.path.parent_path() / ending, ending});
  }
  bases.insert(bases.end(), {file.path.parent_path(), "."});
  Selection selection;
  const auto take = [&](const fs::path& written) {
    const fs::path path = data::without_dots(written);
    if (!is_within(path.empty() ? "." : path, ".")) return false;
    if (std::error_code ignored; fs::is_regular_file(inventory.root / path, ignored))
      return !selection.lists.emplace_back(path).empty();
    const auto first = inventory.images.lower_bound(path);
    auto folder = first;
    for (; folder != inventory.images.end() && is_within(folder->first, path); ++folder)
      selection.folders.insert(folder->first);
    return folder != first;
  };
  for (const std::string& entry : entries) {
    if (entry.starts_with("../") && take(file.path.parent_path() / entry.substr(3))) continue;
    std::ignore = std::ranges::any_of(path_endings(entry), [&](const std::string& ending) {
      return std::ranges::any_of(bases, [&](const fs::path& base) { return take(base / ending); });
    });
  }
  return selection;
}

// Returns whether a text file lists the images of the split with this name.
bool is_list_of(std::string_view split, const fs::path& file, const fs::path& root) {
  const std::string stem = ascii_lower(file.stem().string());
  const fs::path folder = file.parent_path();
  const bool is_exact = stem == split || stem == fmt::format("{}_list", split);
  if (!is_exact && !stem.ends_with(fmt::format("_{}", split))) return false;
  // VOC keeps its lists for detection in ImageSets/Main.
  if (folder.parent_path().filename() == "ImageSets" && folder.filename() != "Main") return false;
  const std::string text = read_file(root / file);
  // A file such as pets_train.txt could be anything, so it must start with an image's name.
  if (!is_exact) return image::has_any_image_extension(text.substr(0, text.find_first_of("\r\n")));
  return !text.empty() && text.find("_config {") == std::string::npos;  // not a spec
}

// Returns the first of these lists that each folder has.
std::vector<std::string> find_lists(const Inventory& inventory,
                                    std::initializer_list<const char*> splits) {
  std::map<fs::path, std::string> by_folder;
  for (const std::string_view split : splits) {
    for (const fs::path& file : inventory.text_files) {
      if (is_list_of(split, file, inventory.root)) by_folder.emplace(file.parent_path(), file);
    }
  }
  const auto lists = std::views::values(by_folder);
  return {lists.begin(), lists.end()};
}

// Drops the originals that a script has copied into folders such as train/ and val/.
Parts without_originals(Parts parts, const Inventory& inventory) {
  const auto is_split = [](const spec::FolderPart& part) {
    return split_named_by(part.images, false) != kNone;
  };
  if (std::ranges::all_of(parts, is_split) || std::ranges::none_of(parts, is_split)) return parts;
  const auto name_and_size = [&](const spec::FolderPart& part, const std::string& file) {
    std::error_code ignored;
    return std::pair(file, fs::file_size(inventory.root / part.images / file, ignored));
  };
  std::set<std::pair<std::string, std::uintmax_t>> copies;
  for (const spec::FolderPart& part : parts | std::views::filter(is_split)) {
    for (const auto& [name, file] : inventory.images.at(part.images))
      copies.insert(name_and_size(part, file));
  }
  std::erase_if(parts, [&](const spec::FolderPart& part) {
    const auto files = std::views::values(inventory.images.at(part.images));
    const auto is_copied = [&](const std::string& file) {
      return copies.contains(name_and_size(part, file));
    };
    return !is_split(part) && 4 * std::ranges::count_if(files, is_copied) >= 3 * std::ssize(files);
  });
  return parts;
}

std::map<SplitKind, Parts> group_by_split(const Parts& parts, bool by_first) {
  const auto kind_of = [&](const spec::FolderPart& part, bool within_names) {
    const SplitKind kind = split_named_by(part.labels, within_names, by_first);
    return kind == kNone ? split_named_by(part.images, within_names, by_first) : kind;
  };
  // A word within a longer name, as in test_tube, counts only if every part has one.
  const bool all_are_named =
      std::ranges::all_of(parts, [&](const auto& part) { return kind_of(part, true) != kNone; });
  std::map<SplitKind, Parts> by_kind;
  for (const spec::FolderPart& part : parts) {
    const SplitKind kind = kind_of(part, all_are_named && kind_of(part, false) == kNone);
    by_kind[kind == kNone ? kTrain : kind].push_back(part);
  }
  return by_kind;
}

// Returns whether YAML files that declare no split, such as those of pre-labels, each describe only
// their own folder, and other folders have labels too.
bool leaves_other_datasets(const spec::Folder& folder, const Parts& parts,
                           const std::set<fs::path>& describing) {
  const auto is_described = [&](const spec::FolderPart& part) {
    return std::ranges::any_of(
        describing, [&](const fs::path& file) { return is_within(part.images, parent_of(file)); });
  };
  return folder.validation.empty() && folder.validation_lists.empty() &&
         folder.train_lists.empty() && std::ranges::all_of(folder.train, is_described) &&
         !std::ranges::all_of(parts, is_described);
}

}  // namespace

SplitKind split_named_by(const fs::path& path, bool within_names, bool by_first) {
  static const std::map<std::string_view, SplitKind> kinds = {
      {"train", kTrain},    {"training", kTrain},   {"trainval", kTrain},
      {"val", kValidation}, {"valid", kValidation}, {"validation", kValidation},
      {"dev", kValidation}, {"eval", kValidation},  {"test", kTest},
      {"testing", kTest}};
  SplitKind kind = kNone;
  for (const fs::path& component : path) {
    std::vector<std::string> words = telling_words(component);
    std::erase_if(words, [](const std::string& word) { return absl::ascii_isdigit(word[0]); });
    for (std::string_view word : words) {
      absl::ConsumeSuffix(&word, "set");
      if (kinds.contains(word) && (within_names || words.size() == 1)) kind = kinds.at(word);
    }
    if (by_first && kind != kNone) break;
  }
  return kind;
}

std::set<fs::path> split_as_declared(spec::Folder& folder, const Parts& parts,
                                     const Inventory& inventory) {
  std::map<fs::path, std::pair<SplitKind, fs::path>>
      declared;  // each folder's split, and who says so
  std::vector<ClassFile> files = inventory.class_files;
  std::ranges::stable_partition(files,
                                [](const ClassFile& file) { return file.path.stem() == "data"; });
  std::set<fs::path> describing;
  for (const ClassFile& file : files) {
    const Selection train = select(file, file.description.train, inventory);
    Selection validation = select(file, file.description.validation, inventory);
    if (validation.empty() && !file.description.validation.empty())  // perhaps it was renamed
      validation = select(file, {"val", "valid", "images/val", "images/valid"}, inventory);
    if (validation.empty() || validation == train)
      validation = select(file, file.description.test, inventory);
    if (validation == train) validation = {};
    if (train.empty()) continue;
    const fs::path first = train.lists.empty() ? *train.folders.begin() : fs::path(train.lists[0]);
    if (const auto [earlier, is_new] = declared.try_emplace(first, kTrain, file.path); !is_new) {
      if (earlier->second.second.stem() == "data" && file.path.stem() != "data") continue;
      throw InputError("both {} and {} describe {}; choose with --classes",
                       earlier->second.second.string(), file.path.string(), first.string());
    }
    describing.insert(file.path);
    for (const fs::path& images : train.folders) declared[images] = {kTrain, file.path};
    for (const fs::path& images : validation.folders) declared[images] = {kValidation, file.path};
    folder.train_lists.insert(folder.train_lists.end(), train.lists.begin(), train.lists.end());
    folder.validation_lists.insert(folder.validation_lists.end(), validation.lists.begin(),
                                   validation.lists.end());
  }
  std::set<fs::path> labelled;
  std::set<fs::path> paired_labels;
  for (const spec::FolderPart& part : parts) {
    labelled.insert(part.images);
    paired_labels.insert(part.labels);
    const SplitKind kind = declared.contains(part.images) ? declared.at(part.images).first : kNone;
    // A list may name images of any folder.
    const bool is_listed =
        !folder.train_lists.empty() ||
        (!folder.validation_lists.empty() && split_named_by(part.images, false) != kTest);
    if (kind == kValidation) folder.validation.push_back(part);
    if (kind == kTrain || (kind == kNone && is_listed)) folder.train.push_back(part);
  }
  if (folder.train.empty() || leaves_other_datasets(folder, parts, describing)) {
    folder = {.root_directory_path = folder.root_directory_path, .format = folder.format};
    return {};
  }
  // A training folder shows no objects only if no labels at all, used or not, could be meant for
  // it.
  std::set<std::string> unpaired;
  for (const LabelSource& source : inventory.sources) {
    if (source.format && !paired_labels.contains(source.path))
      unpaired.insert(source.names.begin(), source.names.end());
  }
  for (const auto& [images, names] : inventory.images) {
    if (!declared.contains(images) || declared.at(images).first != kTrain ||
        labelled.contains(images))
      continue;
    if (std::ranges::none_of(names,
                             [&](const auto& file) { return unpaired.contains(file.first); }))
      folder.train.push_back({.images = images, .unlabelled_is_empty = true});
  }
  return describing;
}

void split_by_names(spec::Folder& folder, const Parts& all, const Inventory& inventory) {
  const Parts parts = without_originals(all, inventory);
  // The outer name decides, as in val/train for the class "train", unless all parts share it.
  std::map<SplitKind, Parts> by_kind = group_by_split(parts, /*by_first=*/true);
  if (by_kind.size() == 1) by_kind = group_by_split(parts, /*by_first=*/false);
  // The first of the three splits that exists trains, and the next one validates.
  folder.train = by_kind.begin()->second;
  if (by_kind.size() > 1) {
    folder.validation = std::next(by_kind.begin())->second;
    return;
  }
  folder.validation_lists = find_lists(inventory, {"val", "valid", "validation"});
  folder.train_lists = find_lists(inventory, {"train", "trainval"});
  if (!folder.validation_lists.empty()) {
    if (folder.train_lists.empty()) folder.test_lists = find_lists(inventory, {"test"});
    return;
  }
  folder.validation_lists = find_lists(inventory, {"test"});
  folder.train_lists = find_lists(inventory, {"trainval", "train"});
}

}  // namespace dnv2::layout
