#include "data/records/stable_split.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/labels/folder.h"
#include "data/records/example.h"
#include "data/records/tfrecord.h"

namespace dnv2::data {
namespace {

using FoldsById = std::map<std::string, int>;

// Describes the settings that decide the split; empty if the dataset comes with its own split.
std::string split_settings_of(const spec::Convert& spec) {
  if (const auto* kitti = std::get_if<spec::Kitti>(&spec.labels)) {
    return kitti->partition_mode == spec::PartitionMode::kSequence
               ? fmt::format("{} folds of sequences", kitti->num_partitions)
               : fmt::format("the first {}% by name", kitti->val_split);
  }
  const auto* folder = std::get_if<spec::Folder>(&spec.labels);
  if (folder == nullptr || folder->val_split == 0) return {};
  return fmt::format("{}% with seed {}", folder->val_split, folder->random_seed);
}

FoldsById folds_in(const Annotations& annotations) {
  FoldsById folds;
  for (int fold = 0; fold < std::ssize(annotations.folds); ++fold) {
    for (const AnnotatedFrame& frame : annotations.folds[fold].frames) folds[frame.id] = fold;
  }
  return folds;
}

EarlierConversion read_from_shards(const RecordSet& records) {
  constexpr std::string_view kFold = "-fold-";
  EarlierConversion found;
  for (const std::string& suffix : records.find_shards()) {
    const auto fold = static_cast<int>(
        suffix.starts_with(kFold) ? std::strtol(&suffix[kFold.size()], nullptr, 10) : 0);
    try {
      RecordReader reader(records.file(suffix));
      while (const auto payload = reader.next()) {
        const AnnotatedFrame frame = decode_example(*payload);
        found.folds[frame.id] = fold;
        found.has_trained = true;
        if (!found.optional_classes) found.optional_classes.emplace();
        for (const Object& object : frame.objects) found.optional_classes->insert(object.name);
      }
    } catch (const InputError& damage) {
      log::debug("{}", damage.what());  // the conversion replaces the damaged shard
    }
  }
  return found;
}

FoldsById pinned_folds(const spec::Convert& spec, const EarlierConversion& earlier) {
  const auto is_split = [](const auto& frame) { return frame.second != 0; };
  if (std::ranges::none_of(earlier.folds, is_split)) return {};

  const std::string settings = split_settings_of(spec);
  if (!settings.empty()) {
    return earlier.has_trained || earlier.split_settings == settings ? earlier.folds : FoldsById{};
  }
  // A dataset's own split is followed, except that frames already trained on stay in training.
  if (!earlier.has_trained || !std::holds_alternative<spec::Folder>(spec.labels)) return {};
  FoldsById trained = earlier.folds;
  std::erase_if(trained, [](const auto& frame) { return frame.second != kTrainingFold; });
  return trained;
}

// Returns the folds of new frames that share a scene with a pinned frame. If a scene has pinned
// frames in both folds, its new frames train.
FoldsById folds_by_scene(const Annotations& annotations, const FoldsById& pinned,
                         const EarlierConversion& earlier) {
  std::map<int, int> fold_of_scene;
  for (const Fold& fold : annotations.folds) {
    for (const AnnotatedFrame& frame : fold.frames) {
      const auto pin = pinned.find(frame.id);
      if (frame.scene < 0 || pin == pinned.end()) continue;
      if (pin->second == kTrainingFold || !fold_of_scene.contains(frame.scene))
        fold_of_scene[frame.scene] = pin->second;
    }
  }
  FoldsById folds;
  for (const Fold& fold : annotations.folds) {
    for (const AnnotatedFrame& frame : fold.frames) {
      const auto scene = fold_of_scene.find(frame.scene);
      if (scene != fold_of_scene.end() && !earlier.folds.contains(frame.id))
        folds[frame.id] = scene->second;
    }
  }
  return folds;
}

std::size_t move_frames(Annotations& annotations, const FoldsById& pinned) {
  std::vector<Fold>& folds = annotations.folds;
  std::vector<std::pair<int, AnnotatedFrame>> moved;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    for (AnnotatedFrame& frame : std::exchange(folds[fold].frames, {})) {
      const auto earlier = pinned.find(frame.id);
      if (earlier == pinned.end() || earlier->second == fold || earlier->second < 0 ||
          earlier->second >= std::ssize(folds)) {
        folds[fold].frames.push_back(std::move(frame));
      } else {
        moved.emplace_back(earlier->second, std::move(frame));
      }
    }
  }
  for (auto& [fold, frame] : moved) folds[fold].frames.push_back(std::move(frame));
  return moved.size();
}

}  // namespace

EarlierConversion read_earlier_conversion(const RecordSet& records, const spec::Convert& spec) {
  const std::optional<Manifest> manifest = records.read_manifest();
  if (!manifest) return read_from_shards(records);
  // If the user removed the shards and changed the split settings, forget the earlier split.
  if (records.find_shards().empty() && manifest->split.settings != split_settings_of(spec))
    return {};
  const bool is_same_dataset =
      manifest->root == root_of(spec) || manifest->spec_text == spec.source.text;
  return {manifest->split.settings, manifest->split.folds, records.has_trained(),
          is_same_dataset ? std::optional(manifest->optional_classes) : std::nullopt};
}

EarlierConversion conversion_behind(const spec::DataSource& source) {
  const std::vector<std::filesystem::path> shards = expand_pattern(source.tfrecords_path);
  if (shards.empty()) return {};
  return {.folds = read_from_shards(RecordSet::of_shard(shards.front())).folds,
          .has_trained = true};
}

StableSplit keep_earlier_folds(Annotations& annotations, const spec::Convert& spec,
                               const EarlierConversion& earlier) {
  const std::string settings = split_settings_of(spec);
  FoldsById pinned = pinned_folds(spec, earlier);
  const auto moved = static_cast<std::int64_t>(move_frames(annotations, pinned));
  if (moved > 0 && !settings.empty() && earlier.split_settings.value_or(settings) != settings) {
    throw InputError(
        "these records have trained, and a split of {} would move {} {} to another fold. For a new "
        "split, convert into another folder, and train a new run",
        settings, moved, noun_for(moved, "frame"));
  }
  if (moved > 0) {
    log::info(
        "Kept {} {} in the fold of an earlier conversion, so that none that has trained is "
        "validated on. For a new split, convert into another folder",
        moved, noun_for(moved, "frame"));
  }
  const auto followed = static_cast<std::int64_t>(
      move_frames(annotations, folds_by_scene(annotations, pinned, earlier)));
  if (followed > 0) {
    log::info("Put {} new {} in the fold of earlier frames that show the same scene", followed,
              noun_for(followed, "frame"));
  }
  StableSplit split{settings, folds_in(annotations)};
  split.folds.merge(pinned);
  return split;
}

}  // namespace dnv2::data
