#include "dataset/lasting_split.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <ranges>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "dataset/example.h"
#include "dataset/folder.h"
#include "dataset/tfrecord.h"

namespace dnv2::dataset {
namespace {

using FoldsById = std::map<std::string, int>;

// Empty if the dataset itself says which frames validate.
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

FoldsById folds_in_shards(const RecordSet& records) {
  constexpr std::string_view kFold = "-fold-";
  FoldsById folds;
  for (const std::string& suffix : records.find_shards()) {
    if (!suffix.starts_with(kFold)) continue;
    const int fold = static_cast<int>(std::strtol(&suffix[kFold.size()], nullptr, 10));
    try {
      RecordReader reader(records.file(suffix));
      while (const auto payload = reader.next()) folds[decode_example(*payload).id] = fold;
    } catch (const InputError& damage) {
      log::debug("{}", damage.what());  // converting again is the cure
    }
  }
  return folds;
}

FoldsById binding_folds(const Annotations& annotations, const spec::Convert& spec,
                        const RecordSet& records, const std::optional<Manifest>& earlier) {
  const std::string settings = split_settings_of(spec);
  if (settings.empty()) {
    if (!earlier || !records.has_trained() || !std::holds_alternative<spec::Folder>(spec.labels)) {
      return {};
    }
    FoldsById trained = earlier->split.folds;
    std::erase_if(trained, [](const auto& frame) { return frame.second != kTrainingFold; });
    return trained;
  }
  if (earlier) {
    return earlier->split.settings == settings || records.has_trained() ? earlier->split.folds
                                                                        : FoldsById{};
  }
  // Without a manifest: if the frames are the same, only new settings can have changed the split.
  const FoldsById stored = folds_in_shards(records);
  const FoldsById drawn = folds_in(annotations);
  return std::ranges::equal(std::views::keys(stored), std::views::keys(drawn)) ? FoldsById{}
                                                                               : stored;
}

std::size_t move_frames(Annotations& annotations, const FoldsById& binding) {
  std::vector<Fold>& folds = annotations.folds;
  std::vector<std::pair<int, AnnotatedFrame>> moved;
  for (int fold = 0; fold < std::ssize(folds); ++fold) {
    for (AnnotatedFrame& frame : std::exchange(folds[fold].frames, {})) {
      const auto earlier = binding.find(frame.id);
      if (earlier == binding.end() || earlier->second == fold || earlier->second < 0 ||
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

LastingSplit keep_earlier_folds(Annotations& annotations, const spec::Convert& spec,
                                const RecordSet& records, const std::optional<Manifest>& earlier) {
  FoldsById binding = binding_folds(annotations, spec, records, earlier);
  // With a single fold there was no split to keep.
  const auto is_split = [](const auto& frame) { return frame.second != 0; };
  if (std::ranges::none_of(binding, is_split)) binding.clear();

  if (const auto moved = static_cast<std::int64_t>(move_frames(annotations, binding)); moved > 0) {
    log::info(
        "Kept {} {} in the fold of an earlier conversion, so that none that has trained is "
        "validated on. For a new split, convert to another prefix",
        moved, noun_for(moved, "frame"));
  }
  LastingSplit split{split_settings_of(spec), folds_in(annotations)};
  split.folds.merge(binding);
  return split;
}

}  // namespace dnv2::dataset
