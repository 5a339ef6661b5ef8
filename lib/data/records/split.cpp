#include "data/records/split.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <regex>
#include <set>
#include <span>
#include <utility>
#include <variant>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/records/example.h"
#include "data/records/fresh_records.h"
#include "data/records/tfrecord.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

// Returns whether to skip a path as no record file. A file named like a shard is never skipped, so
// that damage to it is an error.
bool is_unrelated_file(const fs::path& path) {
  if (fs::is_directory(path)) return true;
  static const std::regex shard_name(R"(-(fold|shard)-\d+-of-\d+$)");
  if (std::regex_search(path.filename().string(), shard_name)) return false;
  return !fs::is_regular_file(path) || (!fs::is_empty(path) && !starts_with_record(path));
}

// Returns the image folder with a final slash, so that any id, even "/a", can be appended as text.
std::string image_folder(const spec::DataSource& source) {
  return resolve_path(source.image_directory_path) / "";
}

class SplitReader {
 public:
  SplitReader(const spec::Experiment& experiment, Split split, ImageUse image_use)
      : experiment_(experiment),
        dataset_(experiment.dataset),
        split_(split),
        image_use_(image_use),
        boxes_of_class_(experiment.classes.size()) {}

  std::vector<Frame> read() && {
    if (split_ == Split::kValidation && !dataset_.has_validation()) {
      throw InputError(locate("dataset_config"),
                       "there is no validation set; add validation_fold or validation_data_source");
    }
    if (split_ == Split::kValidation && dataset_.validation_source) {
      read_source(*dataset_.validation_source);
    } else {
      for (const spec::DataSource& source : dataset_.sources) {
        read_source(source);
        ++source_index_;
      }
    }
    if (!frames_.empty()) {
      check_classes();
      if (split_ == Split::kTraining) {
        check_masked_names();
        describe_sources();
      }
    } else if (diagnostics_.errors().empty()) {
      explain_empty_split();
    }
    diagnostics_.report();
    log::info("Found {} samples in {} set", frames_.size(), split_name(split_));
    return std::move(frames_);
  }

  std::vector<Frame> take(std::span<const AnnotatedFrame> annotated, const fs::path& root) && {
    for (const AnnotatedFrame& record : annotated) add_frame(upright(record), root / "", 1);
    check_classes();
    diagnostics_.report();
    return std::move(frames_);
  }

 private:
  Location locate(std::string_view field) const { return experiment_.source.locate(field); }

  std::string fold_marker() const {
    return fmt::format("fold-{:03}-of-", *dataset_.validation_fold);
  }

  bool is_in_split(const fs::path& path) const {
    if (!dataset_.validation_fold) return true;
    const bool validates = path.string().find(fold_marker()) != std::string::npos;
    return validates == (split_ == Split::kValidation);
  }

  void read_source(const spec::DataSource& source) {
    const std::vector<SourceFile> files = find_fresh_records(source);
    if (files.empty()) {
      const fs::path pattern = resolve_path(source.tfrecords_path);
      diagnostics_.error(source.tfrecords_location,
                         fmt::format("no file matches tfrecords_path \"{}\"; {}", pattern.string(),
                                     describe_folder(pattern.parent_path())));
    }
    bool are_images_found = true;  // missing images are reported once per source
    for (const auto& [path, optional_classes] : files) {
      optional_classes_ = optional_classes;
      if (!is_in_split(path)) {
        has_other_folds_ = true;
      } else if (is_unrelated_file(path)) {
        diagnostics_.warning({path}, "skipped: it matches tfrecords_path but is not a record file");
      } else if (const std::optional<AnnotatedFrame> first = read_shard(path, source)) {
        are_images_found = are_images_found && check_image(*first, source);
      }
    }
  }

  const std::string& extension_of(const AnnotatedFrame& record) const {
    return record.extension.empty() ? dataset_.image_extension : record.extension;
  }

  std::string image_path(const std::string& folder, const AnnotatedFrame& record) const {
    return fmt::format("{}{}.{}", folder, record.id, extension_of(record));
  }

  // Appends a shard's frames to frames_. Returns its first record, if it has any.
  std::optional<AnnotatedFrame> read_shard(const fs::path& path, const spec::DataSource& source) {
    const std::string folder = image_folder(source);
    std::optional<AnnotatedFrame> first;
    RecordReader reader(path);
    while (const std::optional<std::string_view> payload = reader.next()) {
      AnnotatedFrame record;
      try {
        record = upright(decode_example(*payload));
      } catch (const InputError& failure) {
        throw InputError("{} {}", reader.place(), failure.what());
      }
      if (!first) first = record;
      add_frame(record, folder, source.weight);
    }
    return first;
  }

  void add_frame(const AnnotatedFrame& record, const std::string& folder, float weight) {
    frames_.push_back({.image_path = image_path(folder, record),
                       .size = record.size,
                       .boxes = map_classes(record.objects),
                       .regions = find_regions(record.objects),
                       .source = source_index_,
                       .weight = weight,
                       .orientation = record.orientation,
                       .ignored = find_ignored(record.objects)});
  }

  std::vector<LabelledBox> map_classes(std::span<const Object> objects) {
    std::vector<LabelledBox> boxes;
    boxes.reserve(objects.size());
    for (const Object& object : objects) {
      if (object.ignored != Ignored::kNo) continue;
      const std::string name = ascii_lower(object.name);
      const auto target = dataset_.class_mapping.find(name);
      if (target == dataset_.class_mapping.end()) {
        ++unmapped_boxes_[name];
        if (optional_classes_ && !optional_classes_->contains(name)) unexpected_.insert(name);
      } else {
        ++boxes_of_class_[target->second];
        boxes.push_back({target->second, object.box});
      }
    }
    return boxes;
  }

  // Returns the ignored boxes of mapped classes. Those of other classes need no mapping, since they
  // were never meant to be learnt.
  std::vector<IgnoredBox> find_ignored(std::span<const Object> objects) const {
    std::vector<IgnoredBox> ignored;
    for (const Object& object : objects) {
      if (object.ignored == Ignored::kNo) continue;
      const auto target = dataset_.class_mapping.find(ascii_lower(object.name));
      if (target == dataset_.class_mapping.end()) continue;
      ignored.push_back({target->second, object.box, object.ignored == Ignored::kCrowd});
    }
    return ignored;
  }

  std::vector<spec::MaskRegion> find_regions(std::span<const Object> objects) {
    std::vector<spec::MaskRegion> regions;
    const std::vector<spec::MaskRule>& rules = experiment_.loss_masks.rules;
    for (int rule = 0; rule < std::ssize(rules); ++rule) {
      const auto* filter = std::get_if<spec::NameFilter>(&rules[rule].filter);
      if (filter == nullptr) continue;
      for (const Object& object : objects) {
        const std::string name = ascii_lower(object.name);
        if (!filter->names.contains(name)) continue;
        regions.push_back({rule, object.box});
        masked_names_.insert(name);
      }
    }
    return regions;
  }

  bool check_image(const AnnotatedFrame& record, const spec::DataSource& source) {
    const fs::path path = image_path(image_folder(source), record);
    std::error_code ignored;
    if (image_use_ == ImageUse::kLabelsOnly || fs::exists(path, ignored)) return true;
    diagnostics_.error(
        source.image_directory_location,
        fmt::format("there is no image {}, made of image_directory_path \"{}\", the frame id "
                    "\"{}\" from the records and {} \"{}\"; {}",
                    path.string(), source.image_directory_path, record.id,
                    record.extension.empty() ? "image_extension" : "their extension",
                    extension_of(record), describe_folder(path.parent_path())));
    return false;
  }

  void explain_empty_split() {
    if (!has_other_folds_) {
      diagnostics_.error(locate("dataset_config"),
                         fmt::format("the {} set's tfrecords_path matches no records; it should be "
                                     "dataset_convert's output prefix followed by *",
                                     split_name(split_)));
      return;
    }
    const int fold = *dataset_.validation_fold;
    diagnostics_.error(
        locate("dataset_config.validation_fold"),
        split_ == Split::kTraining
            ? fmt::format("validation_fold {} leaves nothing to train on: every record is in that "
                          "fold; convert with a val_split between 0 and 100, or use "
                          "validation_data_source",
                          fold)
            : fmt::format("validation_fold {} selects nothing: no record file has \"{}\" in its "
                          "name; dataset_convert puts val_split's frames in fold 0",
                          fold, fold_marker()));
  }

  void check_classes() {
    const Location where = locate("dataset_config.target_class_mapping");
    const auto key_view = std::views::keys(dataset_.class_mapping);
    const std::vector<std::string> keys(key_view.begin(), key_view.end());
    for (const auto& [name, count] : unmapped_boxes_) {
      if (masked_names_.contains(name) || dataset_.background_classes.contains(name)) continue;
      if (image_use_ == ImageUse::kTraining && unexpected_.contains(name)) {
        diagnostics_.error(
            where,
            fmt::format("the labels have {0} {1} of {2:?}, which would be learnt as "
                        "background, since target_class_mapping has no such key. To learn "
                        "it, add it to the spec, or run init again with --force. To leave it "
                        "out, add extensions {{ background_classes: {2:?} }}",
                        count, noun_for(count, "box", "es"), name));
        continue;
      }
      const std::optional<std::string> key = closest_match(name, keys);
      diagnostics_.warning(
          where, fmt::format("\"{}\" in the {} set ({} {}) counts as background, since "
                             "target_class_mapping has no such key{}",
                             name, split_name(split_), count, noun_for(count, "box", "es"),
                             key ? fmt::format("; is \"{}\" meant for them?", *key) : ""));
    }
    if (std::ranges::all_of(boxes_of_class_, [](std::size_t count) { return count == 0; })) {
      if (std::ranges::any_of(frames_, [](const Frame& frame) { return !frame.ignored.empty(); })) {
        diagnostics_.error(where,
                           fmt::format("every box of a target class in the {} set is a crowd "
                                       "or is marked difficult; unmark some in the labels",
                                       split_name(split_)));
        return;
      }
      diagnostics_.error(where,
                         fmt::format("no box is left in the {} set: target_class_mapping "
                                     "has the keys {}, and the records have the classes {}",
                                     split_name(split_), keys, std::views::keys(unmapped_boxes_)));
      return;
    }
    for (std::size_t i = 0; i < boxes_of_class_.size(); ++i) {
      if (boxes_of_class_[i] > 0) continue;
      diagnostics_.warning(where, fmt::format("the {} set has no box of the class \"{}\"",
                                              split_name(split_), experiment_.classes[i].name));
    }
  }

  void check_masked_names() {
    const auto is_found = [&](const std::string& name) { return masked_names_.contains(name); };
    const std::vector<spec::MaskRule>& rules = experiment_.loss_masks.rules;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const auto* filter = std::get_if<spec::NameFilter>(&rules[i].filter);
      if (filter == nullptr || std::ranges::any_of(filter->names, is_found)) continue;
      diagnostics_.warning(
          locate(fmt::format("loss_mask_label_filter.objective_label_filter_configs[{}]", i)),
          fmt::format("this loss mask selects nothing: the training set has no box named {:?}",
                      fmt::format("{}", fmt::join(filter->names, " or "))));
    }
  }

  void describe_sources() {
    if (dataset_.sources.size() == 1) return;
    for (int index = 0; index < std::ssize(dataset_.sources); ++index) {
      const spec::DataSource& source = dataset_.sources[index];
      if (const auto count = std::ranges::count(frames_, index, &Frame::source)) {
        log::info("Data source {} has {} training samples, of weight {}: {}", index, count,
                  source.weight, source.tfrecords_path);
      } else {
        diagnostics_.warning(source.tfrecords_location, "this source has no training samples");
      }
    }
  }

  const spec::Experiment& experiment_;
  const spec::Dataset& dataset_;
  Split split_;
  ImageUse image_use_;
  Diagnostics diagnostics_;
  std::vector<Frame> frames_;
  int source_index_ = 0;  // index of the data source being read
  bool has_other_folds_ = false;
  std::vector<std::size_t> boxes_of_class_;
  std::map<std::string, std::size_t> unmapped_boxes_;
  // Classes that the spec need not map, according to the current shard's manifest.
  std::optional<std::set<std::string>> optional_classes_;
  std::set<std::string> unexpected_;    // unmapped classes that are not optional
  std::set<std::string> masked_names_;  // classes that a loss mask has matched
};

}  // namespace

std::string_view split_name(Split split) {
  return split == Split::kTraining ? "training" : "validation";
}

std::vector<Frame> load_split(const spec::Experiment& experiment, Split split, ImageUse image_use) {
  return SplitReader(experiment, split, image_use).read();
}

std::vector<Frame> frames_to_score(const spec::Experiment& experiment,
                                   std::span<const AnnotatedFrame> annotated,
                                   const fs::path& root) {
  return SplitReader(experiment, Split::kValidation, ImageUse::kPixels).take(annotated, root);
}

}  // namespace dnv2::data
