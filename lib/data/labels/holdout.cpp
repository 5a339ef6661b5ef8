#include "data/labels/holdout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/random.h"
#include "base/text.h"
#include "data/labels/label_text.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxListBytes = 256 * kMebibyte;

std::vector<AnnotatedFrame> take_marked(std::vector<AnnotatedFrame>& frames,
                                        const std::vector<bool>& marks) {
  std::vector<AnnotatedFrame> taken;
  std::vector<AnnotatedFrame> left;
  for (std::size_t i = 0; i < frames.size(); ++i)
    (marks[i] ? taken : left).push_back(std::move(frames[i]));
  frames = std::move(left);
  return taken;
}

// Finds frames by any path suffix of their ids, such as "a", "train/a" and "images/train/a".
class FrameIndex {
 public:
  explicit FrameIndex(std::span<const AnnotatedFrame> frames) : frames_(frames) {
    for (std::size_t i = 0; i < frames.size(); ++i) {
      for (std::string& ending : path_endings(frames[i].id))
        by_ending_.emplace(std::move(ending), i);
    }
  }

  std::optional<std::size_t> find(std::string_view line) const {
    if (image::has_any_image_extension(line)) line = line.substr(0, line.rfind('.'));
    for (const std::string& ending : path_endings(line)) {
      const auto [first, last] = by_ending_.equal_range(ending);
      if (first == last) continue;
      if (std::next(first) == last) return first->second;
      throw InputError("{:?} could be {} or {}; add its folder", line, frames_[first->second].id,
                       frames_[std::next(first)->second].id);
    }
    return std::nullopt;
  }

 private:
  std::span<const AnnotatedFrame> frames_;
  std::multimap<std::string, std::size_t> by_ending_;
};

// Groups frame indices by each frame's rarest class. Frames without objects go under "".
std::map<std::string, std::vector<std::size_t>> group_by_rarest_class(
    std::span<const AnnotatedFrame> frames) {
  std::map<std::string, std::size_t> boxes;
  for (const AnnotatedFrame& frame : frames) {
    for (const Object& object : frame.objects) ++boxes[ascii_lower(object.name)];
  }
  const auto rarity = [&](const Object& object) {
    const std::string name = ascii_lower(object.name);
    return std::pair(boxes.at(name), name);
  };
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const std::vector<Object>& objects = frames[i].objects;
    groups[objects.empty() ? "" : std::ranges::min(objects | std::views::transform(rarity)).second]
        .push_back(i);
  }
  return groups;
}

}  // namespace

std::vector<AnnotatedFrame> take_listed(std::vector<AnnotatedFrame>& frames,
                                        std::span<const fs::path> lists,
                                        LabelDiagnostics& diagnostics) {
  if (lists.empty()) return {};
  const FrameIndex index(frames);
  std::vector<bool> marks(frames.size());
  const auto mark = [&](const Location& where, std::string_view line) {
    diagnostics.attempt(where, [&] {
      if (const std::optional<std::size_t> found = index.find(line)) {
        marks[*found] = true;
      } else {
        diagnostics.warn_once(where,
                              "{:.200?} is skipped: there is no such labelled image, or it is "
                              "in the validation set already",
                              line);
      }
    });
  };
  for (const fs::path& list : lists) {
    diagnostics.attempt({list}, [&] { for_each_line(list, kMaxListBytes, mark); });
  }
  return take_marked(frames, marks);
}

std::vector<AnnotatedFrame> take_at_random(std::vector<AnnotatedFrame>& frames, float percent,
                                           std::uint32_t seed) {
  if (percent == 0) return {};
  std::vector<std::uint64_t> sort_keys;
  for (const AnnotatedFrame& frame : frames) {
    Digest name;
    name.add(fs::path(frame.id).filename().string());
    sort_keys.push_back(Random(seed, RandomUse::kSampleOrder, {name.value()}).bits());
  }
  std::vector<bool> marks(frames.size());
  for (auto& [name, group] : group_by_rarest_class(frames)) {
    if (group.size() < 2) continue;  // a class's only frame stays in the training set
    std::ranges::stable_sort(group, {}, [&](std::size_t i) { return sort_keys[i]; });
    const auto count =
        std::clamp<std::size_t>(std::lround(percent / 100.0 * group.size()), 1, group.size() - 1);
    for (const std::size_t i : std::span(group).first(count)) marks[i] = true;
  }
  return take_marked(frames, marks);
}

}  // namespace dnv2::data
