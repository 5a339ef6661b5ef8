#include "training/preflight/data_checks.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/error.h"
#include "base/liveness.h"
#include "base/log.h"
#include "data/loader/boxes.h"
#include "image/pixel_range.h"
#include "training/preflight/label_counts.h"

namespace dnv2::training {
namespace {

using Frames = std::span<const data::Frame>;

constexpr std::size_t kMostMissingNamed = 20;
// The most target cells (frames × classes × grid) to rasterize when checking a split's labels.
constexpr std::size_t kMostCellsSampled = 4'000'000;
constexpr double kNotableLoss = 0.1;

// Tests whether files exist by listing each folder once, which is far faster on a network disk.
class FolderListings {
 public:
  bool has_file(const std::string& path) {
    const std::string_view name = file_name(path);
    const auto [listing, is_new] = listings_.try_emplace(path.substr(0, path.size() - name.size()));
    std::error_code ignored;
    if (is_new) {
      for (const auto& entry : std::filesystem::directory_iterator(listing->first, ignored)) {
        if (entry.exists(ignored)) listing->second.emplace(file_name(entry.path().native()));
        note_progress();
      }
    }
    // Fall back to exists(), since a folder may be unlistable or case-insensitive.
    return listing->second.contains(name) || std::filesystem::exists(path, ignored);
  }

 private:
  std::map<std::string, std::set<std::string, std::less<>>> listings_;
};

// Reloads each split that failed to load, this time ignoring images, so its labels can be checked.
void reload_failed_splits(const spec::Experiment& experiment, TrainingData& data) {
  Diagnostics known;
  const log::Muting muting(true);  // the first load already logged the warnings
  for (const data::Split split : {data::Split::kTraining, data::Split::kValidation}) {
    std::vector<data::Frame>& frames =
        split == data::Split::kTraining ? data.training : data.validation;
    if (!frames.empty()) continue;
    known.attempt([&] { frames = load_split(experiment, split, data::ImageUse::kLabelsOnly); });
  }
}

void require_images(const spec::Experiment& experiment, const TrainingData& data) {
  FolderListings listings;
  std::set<std::string_view> missing;
  for (const auto* frames : {&data.training, &data.validation}) {
    for (const data::Frame& frame : *frames) {
      if (!listings.has_file(frame.image_path)) missing.insert(frame.image_path);
      note_progress();
    }
  }
  if (missing.empty()) return;
  const std::size_t named = std::min(missing.size(), kMostMissingNamed);
  throw InputError(
      experiment.source.locate("dataset_config"),
      "the records name images that are missing; restore them, or run dataset_convert "
      "again:\n{}{}",
      fmt::join(missing.begin(), std::next(missing.begin(), named), "\n"),
      named < missing.size() ? fmt::format("\n... and {} more", missing.size() - named) : "");
}

// Counts the validation frames that are also training frames. They match by path, or by file name
// and boxes, since a copy has another path and names alone repeat across folders.
std::size_t count_shared_frames(const TrainingData& data) {
  std::unordered_multimap<std::string_view, const data::Frame*> unseen;
  for (const data::Frame& frame : data.validation) {
    unseen.emplace(file_name(frame.image_path), &frame);
  }
  for (const data::Frame& frame : data.training) {
    for (auto [other, end] = unseen.equal_range(file_name(frame.image_path)); other != end;) {
      const bool is_same = other->second->image_path == frame.image_path ||
                           (!frame.boxes.empty() && other->second->boxes == frame.boxes);
      other = is_same ? unseen.erase(other) : std::next(other);
    }
  }
  return data.validation.size() - unseen.size();
}

// Throws if an image is in two folds, as when tfrecords_path matches two different conversions.
void refuse_overlapping_folds(const spec::Experiment& experiment, const TrainingData& data) {
  if (!experiment.dataset.validation_fold) return;
  std::set<std::string_view> validating;
  for (const data::Frame& frame : data.validation) validating.insert(frame.image_path);
  const auto shared = std::ranges::find_if(data.training, [&](const data::Frame& frame) {
    return validating.contains(frame.image_path);
  });
  if (shared == data.training.end()) return;
  throw InputError(
      experiment.source.locate("dataset_config.validation_fold"),
      "{} is in validation_fold and in another fold too. Does tfrecords_path match two "
      "conversions? If this is meant, use validation_data_source",
      shared->image_path);
}

void warn_about_validation_set(const spec::Experiment& experiment, const TrainingData& data) {
  const spec::Dataset& dataset = experiment.dataset;
  if (!dataset.has_validation()) {
    log::warning(
        "{}: with no validation_fold or validation_data_source, the run will not measure its AP",
        experiment.source.locate("dataset_config").text());
  } else if (const std::size_t shared = count_shared_frames(data); shared > 0) {
    const std::string field =
        dataset.validation_source ? "validation_data_source" : "validation_fold";
    log::warning("{}: {} of the {} frames of {} are training frames too, so AP will be too high",
                 experiment.source.locate("dataset_config." + field).text(), shared,
                 data.validation.size(), field);
  }
}

// Returns 1 for a clearly wide size, -1 for a clearly tall one, and otherwise 0.
int orientation(Size size) {
  constexpr double kClearly = 1.1;
  if (size.width > kClearly * size.height) return 1;
  return size.height > kClearly * size.width ? -1 : 0;
}

// Warns if over 90% of the images are oriented unlike the input, or are much smaller than it.
void warn_about_input_size(const spec::Experiment& experiment, Frames frames) {
  const spec::Preprocessing& preprocessing = experiment.augmentation.preprocessing;
  const Size input = preprocessing.output_size;
  const std::string where =
      experiment.source.locate("augmentation_config.preprocessing.output_image_width").text();
  const auto first_if_most = [&](const auto& holds) -> const Size* {
    const auto count = std::ranges::count_if(frames, holds, &data::Frame::size);
    if (count <= 0.9 * frames.size()) return nullptr;
    return &std::ranges::find_if(frames, holds, &data::Frame::size)->size;
  };
  const auto is_rotated = [&](Size image) { return orientation(image) * orientation(input) < 0; };
  const auto is_much_smaller = [&](Size image) {
    return 2 * preprocessing.scale_width * preprocessing.scale_height * image.area() < input.area();
  };

  if (const Size* image = first_if_most(is_rotated)) {
    log::warning(
        "{}: the input is {}x{}, but the images are like {}x{}; are output_image_width and "
        "output_image_height swapped?",
        where, input.width, input.height, image->width, image->height);
  } else if (image = first_if_most(is_much_smaller);
             image && !preprocessing.auto_resize && !preprocessing.resize_to) {
    log::warning(
        "{}: images like {}x{} fill less than half of the {}x{} input, and the rest is black; "
        "lower output_image_width and output_image_height, or set enable_auto_resize: true",
        where, image->width, image->height, input.width, input.height);
  }
}

// Warns if the network would see 16-bit images in only a few levels of brightness.
void warn_about_contrast(const spec::Experiment& experiment, Frames frames) {
  constexpr std::size_t kMostFrames = 1024;
  std::vector<std::filesystem::path> paths;
  for (std::size_t i = 0; i < frames.size(); i += divide_up(frames.size(), kMostFrames)) {
    paths.emplace_back(frames[i].image_path);
  }
  const std::optional<PixelRange> range = experiment.augmentation.preprocessing.pixel_range;
  const auto lost = image::find_lost_contrast(paths, range);
  if (!lost) return;
  log::warning(
      "{0}: 16-bit images such as {1} use the values {2} to {3}, so the network sees only {4} of "
      "256 levels; {5} extensions {{ pixel_range {{ min: {2} max: {3} }} }}",
      experiment.source.locate("extensions.pixel_range").text(), lost->example.string(),
      lost->in_use.min, lost->in_use.max, lost->levels, range ? "change it to" : "add");
}

void warn_about_partial_cells(const spec::Experiment& experiment, int stride) {
  const Size input = experiment.augmentation.preprocessing.output_size;
  const Size whole{round_up(input.width, stride), round_up(input.height, stride)};
  if (input == whole) return;
  log::warning(
      "{}: the network's stride is {}, so at {}x{} its cells drift from what they see; {}x{} fits",
      experiment.source.locate("augmentation_config.preprocessing").text(), stride, input.width,
      input.height, whole.width, whole.height);
}

// The label counts of an evenly spaced sample of one split.
class SampledSplit {
 public:
  SampledSplit(const spec::Experiment& experiment, Frames frames, data::Split split, Size grid)
      : experiment_(experiment),
        split_(split),
        step_(frames.size() * experiment.classes.size() * grid.area() / kMostCellsSampled + 1),
        label_counts_(count_labels(experiment, frames, grid, step_)) {}

  const LabelCounts& operator[](std::size_t class_index) const {
    return label_counts_[class_index];
  }

  // Warns if a class loses 10% or more of its boxes. `table` is the per-class spec field to blame.
  void warn(std::size_t class_index, std::size_t lost, std::size_t total, std::string_view table,
            std::string_view cause) const {
    if (lost == 0 || lost < kNotableLoss * total) return;
    const std::string& name = experiment_.classes[class_index].name;
    log::warning("{}: {} of {} {}{} boxes of {:?} ({:.3g}%) {}",
                 experiment_.source.locate(fmt::format("{}[{}]", table, name)).text(), lost, total,
                 step_ > 1 ? "sampled " : "", data::split_name(split_), name, 100.0 * lost / total,
                 cause);
  }

 private:
  const spec::Experiment& experiment_;
  data::Split split_;
  std::size_t step_;
  std::vector<LabelCounts> label_counts_;
};

}  // namespace

void check_frames(const spec::Experiment& experiment, TrainingData& data) {
  reload_failed_splits(experiment, data);
  warn_about_input_size(experiment, data.training);
  warn_about_contrast(experiment, data.training);
  warn_about_validation_set(experiment, data);
  loader::warn_about_lost_boxes(experiment, data.training, data::Split::kTraining);
  loader::warn_about_lost_boxes(experiment, data.validation, data::Split::kValidation);
  require_images(experiment, data);
  refuse_overlapping_folds(experiment, data);
}

void check_targets(const spec::Experiment& experiment, const TrainingData& data, Size grid,
                   int stride) {
  warn_about_partial_cells(experiment, stride);
  const SampledSplit training(experiment, data.training, data::Split::kTraining, grid);
  const SampledSplit validation(experiment, data.validation, data::Split::kValidation, grid);
  for (std::size_t i = 0; i < experiment.classes.size(); ++i) {
    training.warn(i, training[i].without_cell, training[i].labels,
                  "bbox_rasterizer_config.target_class_config",
                  fmt::format("get no cell of the {}x{} grid, being too small or behind others; "
                              "enlarge the input{}",
                              grid.width, grid.height,
                              experiment.recipe == spec::Recipe::kTao
                                  ? ", or change bbox_min_radius or cov_radius_x and _y"
                                  : ""));

    const auto& [labels, without_cell, scored, findable] = validation[i];
    const auto& [overlap, least, most] = experiment.classes[i].evaluation;
    validation.warn(i, labels - std::min(scored, labels), labels,
                    "evaluation_config.evaluation_box_config",
                    fmt::format("are not scored: evaluation_box_config admits only {}x{} to {}x{} "
                                "pixels of the input; see its minimum_height and minimum_width",
                                least.width, least.height, most.width, most.height));
    validation.warn(i, scored - findable, scored, "postprocessing_config.target_class_config",
                    "would be missed even by a model that gave exactly its targets; lower "
                    "minimum_bounding_box_height, dbscan_min_samples or the thresholds in "
                    "clustering_config, or enlarge the input");
  }
}

}  // namespace dnv2::training
