#include "data/layout/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/paths.h"
#include "data/labels/folder.h"

namespace dnv2::layout {
namespace {

// A way to read the folder in one format.
struct Reading {
  std::string format;
  std::vector<spec::FolderPart> parts;
  std::size_t images = 0;
};

// Returns the readings, the one that labels most images first.
std::vector<Reading> find_readings(const Inventory& inventory) {
  const bool has_truth = std::ranges::any_of(inventory.sources, [](const LabelSource& source) {
    return source.format && !source.is_scored;
  });
  const bool has_valid = std::ranges::any_of(
      inventory.sources, [](const LabelSource& source) { return source.format; });
  std::vector<Reading> readings;
  for (const data::LabelFormat& format : data::label_formats()) {
    // If no file is valid, the likeliest format's reader is left to say what is wrong.
    bool is_present = !has_valid && (format.extension != ".txt" ||
                                     format.numbers_classes != inventory.class_files.empty());
    std::vector<const LabelSource*> sources;
    for (const LabelSource& source : inventory.sources) {
      const bool may_fit =
          source.format ? source.format == &format
                        : source.extension == format.extension && format.has_file_per_image();
      if (!may_fit || (source.is_scored && has_truth)) continue;
      sources.push_back(&source);
      is_present = is_present || source.format;
    }
    if (!is_present) continue;
    auto [parts, images] = pair_labels(inventory, sources);
    if (images > 0) readings.push_back({std::string(format.name), std::move(parts), images});
  }
  std::ranges::stable_sort(readings, std::greater(), &Reading::images);
  return readings;
}

// Returns whether two readings give nine in ten of the first's images the same boxes, within 2
// pixels.
bool readings_agree(const Reading& first, const Reading& second, const fs::path& root) {
  std::map<std::string, std::array<std::vector<Box>, 2>> boxes;
  for (const int side : {0, 1}) {
    const Reading& reading = side == 0 ? first : second;
    data::LabelDiagnostics ignored;
    const data::Annotations read = data::read_folder(
        {.root_directory_path = root, .format = reading.format, .train = reading.parts}, {},
        ignored);
    for (const data::AnnotatedFrame& frame : read.folds[data::kTrainingFold].frames) {
      for (const data::Object& object : frame.objects)
        boxes[fs::path(frame.id).filename()][side].push_back(object.box.clipped_to(frame.size));
    }
  }
  const auto is_near = [](const Box& a, const Box& b) {
    return std::max({std::abs(a.x1 - b.x1), std::abs(a.y1 - b.y1), std::abs(a.x2 - b.x2),
                     std::abs(a.y2 - b.y2)}) <= 2;
  };
  return 10 * std::ranges::count_if(boxes,
                                    [&](const auto& image) {
                                      return std::ranges::is_permutation(image.second[0],
                                                                         image.second[1], is_near);
                                    }) >=
         9 * std::ssize(boxes);
}

Reading choose_reading(const Inventory& inventory, std::string_view asked) {
  const std::vector<Reading> readings = find_readings(inventory);
  const std::string root = inventory.root;
  if (inventory.images.empty()) {
    throw InputError(
        "there are no images under {}; --data is the folder that holds both the images and their "
        "labels; {}",
        root, describe_folder(root));
  }
  if (readings.empty() && !inventory.empty_file.empty())
    throw InputError(Location{inventory.root / inventory.empty_file},
                     "it is empty, and no other file labels the images; export the labels again");
  if (readings.empty()) {
    throw InputError(
        "there are images under {}, but no labels for them. {} needs a label file of its name, or "
        "an entry in one file for all; the formats are {}; {}",
        root, inventory.images.begin()->second.begin()->second,
        fmt::join(data::label_formats() | std::views::transform(&data::LabelFormat::name), ", "),
        describe_folder(root));
  }
  const Reading& best = readings.front();
  for (const Reading& other : readings) {
    if (other.format == asked) return other;
    if (!asked.empty() || &other == &best || 10 * other.images < 9 * best.images ||
        readings_agree(best, other, root))
      continue;
    throw InputError("the {} labels in {} and the {} labels in {} differ; choose with --format",
                     best.format, best.parts[0].labels, other.format, other.parts[0].labels);
  }
  if (!asked.empty())
    throw InputError("--format is {}, but the labels under {} are {}", asked, root, best.format);
  return best;
}

// Returns the classes.txt at the top of the folder, which orders classes that the labels name.
std::string find_class_order(const Inventory& inventory) {
  for (const ClassFile& file : inventory.class_files) {
    if ((file.is_asked_for || file.path == "classes.txt") && !file.description.names.empty())
      return file.path;
  }
  return {};
}

}  // namespace

fs::path find_data(const fs::path& data) {
  if (std::error_code ignored; fs::is_directory(data, ignored)) return fs::canonical(data);
  throw InputError("--data: there is no folder {}; {}", data.string(), describe_folder(data));
}

spec::Folder choose_layout(const Inventory& inventory, std::string_view format) {
  const Reading reading = choose_reading(inventory, format);
  spec::Folder folder{.root_directory_path = inventory.root, .format = reading.format};
  const bool numbers_classes = data::label_format(folder.format).numbers_classes;
  const std::set<fs::path> describing =
      numbers_classes ? split_as_declared(folder, reading.parts, inventory) : std::set<fs::path>();
  if (describing.empty()) split_by_names(folder, reading.parts, inventory);
  if (numbers_classes) {
    choose_class_files(folder, describing, inventory);
  } else if (data::label_format(folder.format).has_file_per_image()) {
    folder.class_names_file = find_class_order(inventory);
  }
  if (folder.validation.empty() && folder.validation_lists.empty()) {
    folder.val_split = 20;
    folder.random_seed = 42;
  }
  return folder;
}

}  // namespace dnv2::layout
