#include "data/labels/random_split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "data/labels/folder.h"
#include "data/labels/scenes.h"

namespace dnv2::data {
namespace {

// A class with this many images is validated even if that makes the validation set too large.
constexpr int kImagesToValidateClass = 4;
// How many random orders of the scenes are tried before the best draw is accepted.
constexpr int kMaxDraws = 24;

// Frames that go to the same fold.
struct FrameGroup {
  std::vector<int> frames;  // indices into the training fold, in the order of their names
  std::map<int, int> images_of_class;  // how many of the frames show each class
  std::uint64_t name_digest = std::numeric_limits<std::uint64_t>::max();

  int size() const { return static_cast<int>(frames.size()); }
};

// The frames to draw from, grouped by scene. Classes are numbered from the rarest to the commonest.
class ScenePool {
 public:
  explicit ScenePool(std::span<const AnnotatedFrame> frames) : frames_(frames) {
    number_classes();
    std::vector<std::pair<std::string, int>> by_name;
    by_name.reserve(frames.size());
    for (int i = 0; i < size(); ++i) by_name.emplace_back(natural_sort_key(frames[i].id), i);
    std::ranges::sort(by_name);
    std::map<int, std::size_t> place_of_scene;
    for (const auto& [name, i] : by_name) {
      const int scene = frames[i].scene;
      const std::size_t place =
          scene < 0 ? scenes_.size() : place_of_scene.emplace(scene, scenes_.size()).first->second;
      if (place == scenes_.size()) scenes_.emplace_back();
      add_frame(scenes_[place], i);
    }
  }

  int size() const { return static_cast<int>(frames_.size()); }
  const std::vector<FrameGroup>& scenes() const { return scenes_; }
  const std::vector<int>& images_of_class() const { return images_of_class_; }

  void add_frame(FrameGroup& group, int index) const {
    const std::string_view id = frames_[index].id;
    Digest name;
    name.add(id.substr(id.rfind('/') + 1));
    group.name_digest = std::min(group.name_digest, name.value());
    group.frames.push_back(index);
    for (const std::string& shown : classes_in(frames_[index]))
      ++group.images_of_class[class_numbers_.at(shown)];
  }

 private:
  static std::set<std::string> classes_in(const AnnotatedFrame& frame) {
    std::set<std::string> names;
    for (const Object& object : frame.objects) {
      if (object.ignored == Ignored::kNo) names.insert(ascii_lower(object.name));
    }
    return names;
  }

  void number_classes() {
    std::map<std::string, int> counts;
    for (const AnnotatedFrame& frame : frames_) {
      for (const std::string& name : classes_in(frame)) ++counts[name];
    }
    std::set<std::pair<int, std::string>> by_count;
    for (const auto& [name, count] : counts) by_count.emplace(count, name);
    for (const auto& [count, name] : by_count) {
      class_numbers_[name] = static_cast<int>(images_of_class_.size());
      images_of_class_.push_back(count);
    }
  }

  std::span<const AnnotatedFrame> frames_;
  std::map<std::string, int> class_numbers_;
  std::vector<int> images_of_class_;
  std::vector<FrameGroup> scenes_;
};

// One choice of validation frames.
class ValidationDraw {
 public:
  using Groups = std::vector<const FrameGroup*>;

  ValidationDraw(const ScenePool& pool, double share)
      : pool_(&pool),
        share_(share),
        target_(std::max(1, share_of(pool.size()))),
        ceiling_(std::max(target_, static_cast<int>(1.25 * share * pool.size()))),
        limit_(std::min(pool.size() - 1, std::max(ceiling_, (pool.size() - 1) / 2))),
        is_held_(pool.size()),
        held_of_class_(pool.images_of_class().size()) {}

  // Takes whole scenes, preferring those early in `order`. A scene that would be over half of the
  // validation set says little about a model, so it is a last resort, unless `starts_large` is set.
  void take_scenes(const Groups& order, bool starts_large) {
    const int largest = std::max(1, target_ / 2);
    for (const FrameGroup* scene : order) {
      if (!starts_large || held_ > 0) break;
      if (scene->size() > largest && scene->size() <= ceiling_) try_to_take(*scene);
    }
    cover_classes(order, largest);
    take_share_of_each_class(order, largest);
    for (const FrameGroup* scene : order) {
      if (held_ + scene->size() <= target_) try_to_take(*scene);
    }
    for (const int most : {ceiling_, limit_}) {
      for (const FrameGroup* scene : order) {
        const bool gets_closer = held_ + scene->size() - target_ < target_ - held_;
        if (held_ + scene->size() <= most && (gets_closer || is_too_small())) try_to_take(*scene);
      }
    }
  }

  // Takes the last frames by name of each scene that is still in training, from the largest scene
  // down, until the set is large enough. Returns the largest scene that was cut, if any.
  const FrameGroup* take_ends_of_scenes() {
    Groups scenes;
    for (const FrameGroup& scene : pool_->scenes()) {
      if (scene.size() > 1 && !is_held_[scene.frames.front()]) scenes.push_back(&scene);
    }
    std::ranges::stable_sort(scenes, std::greater{}, &FrameGroup::size);
    const FrameGroup* largest_cut = nullptr;
    for (const FrameGroup* scene : scenes) {
      if (held_ >= target_ && validates_objects()) break;
      int wanted = std::max(1, std::min(share_of(scene->size()), target_ - held_));
      for (int place = scene->size() - 1; place > 0 && wanted > 0; --place) {
        FrameGroup frame;
        pool_->add_frame(frame, scene->frames[place]);
        if (!try_to_take(frame)) continue;
        --wanted;
        if (largest_cut == nullptr) largest_cut = scene;
      }
    }
    return largest_cut;
  }

  // What is wrong with the draw, most serious first: the number of classes that should validate and
  // do not, and how many images the set is outside its accepted range.
  std::pair<int, int> faults() const {
    int missing = 0;
    for (std::size_t c = 0; c < held_of_class_.size(); ++c)
      missing += held_of_class_[c] == 0 && pool_->images_of_class()[c] >= kImagesToValidateClass;
    return {missing, std::max({0, held_ - ceiling_, smallest_size() - held_})};
  }

  bool is_too_small() const { return held_ < smallest_size(); }
  bool is_held(int frame) const { return is_held_[frame]; }

  // Whether the set has an object to score. In a dataset without objects, any frame will do.
  bool validates_objects() const {
    if (held_of_class_.empty()) return held_ > 0;
    return std::ranges::max(held_of_class_) > 0;
  }

 private:
  int share_of(int images) const { return static_cast<int>(std::lround(share_ * images)); }
  int smallest_size() const {
    return std::max(1, static_cast<int>(std::ceil(share_ * pool_->size() / 2)));
  }

  // Takes a group, unless that leaves a class, or the dataset, with too little to train on.
  bool try_to_take(const FrameGroup& group) {
    if (is_held_[group.frames.front()] || held_ + group.size() > limit_) return false;
    for (const auto& [c, images] : group.images_of_class) {
      if (held_of_class_[c] + images >= pool_->images_of_class()[c]) return false;
    }
    for (const auto& [c, images] : group.images_of_class) held_of_class_[c] += images;
    for (const int frame : group.frames) is_held_[frame] = true;
    held_ += group.size();
    return true;
  }

  // Gives each class one validation scene. The classes with very few images come last, and get one
  // only if there is room.
  void cover_classes(const Groups& order, int largest) {
    std::vector<Groups> scenes_of_class(held_of_class_.size());
    for (const FrameGroup* scene : order) {
      for (const auto& [c, images] : scene->images_of_class) scenes_of_class[c].push_back(scene);
    }
    for (const bool is_required : {true, false}) {
      for (int c = 0; c < std::ssize(scenes_of_class); ++c) {
        const int images = pool_->images_of_class()[c];
        if ((images >= kImagesToValidateClass) != is_required) continue;
        // Scenes that fit keep their random order, and the rest follow from the smallest up.
        const int fitting = std::min({largest, share_of(images), target_ - held_});
        std::ranges::stable_sort(scenes_of_class[c], {}, [&](const FrameGroup* scene) {
          return std::max(scene->size(), fitting);
        });
        for (const FrameGroup* scene : scenes_of_class[c]) {
          if (held_of_class_[c] > 0) break;
          if (is_required || held_ + scene->size() <= ceiling_) try_to_take(*scene);
        }
      }
    }
  }

  // Sorts the scenes into strata by their rarest class, and takes each stratum's share.
  void take_share_of_each_class(const Groups& order, int largest) {
    std::vector<Groups> strata(held_of_class_.size() + 1);  // the last has no objects
    for (const FrameGroup* scene : order) {
      const auto& classes = scene->images_of_class;
      (classes.empty() ? strata.back() : strata[classes.begin()->first]).push_back(scene);
    }
    for (const Groups& stratum : strata) {
      int images = 0;
      int held = 0;
      for (const FrameGroup* scene : stratum) {
        images += scene->size();
        if (is_held_[scene->frames.front()]) held += scene->size();
      }
      for (const FrameGroup* scene : stratum) {
        const int room = std::min({largest, share_of(images) - held, target_ - held_});
        if (scene->size() <= room && try_to_take(*scene)) held += scene->size();
      }
    }
  }

  const ScenePool* pool_;
  double share_;
  int target_;   // the number of validation images that was asked for
  int ceiling_;  // the most that still counts as close to the target
  int limit_;    // the most that is ever taken
  int held_ = 0;
  std::vector<bool> is_held_;
  std::vector<int> held_of_class_;
};

ValidationDraw::Groups shuffle_scenes(const ScenePool& pool, std::uint32_t seed,
                                      std::uint64_t attempt) {
  std::vector<std::pair<std::uint64_t, const FrameGroup*>> keyed;
  for (const FrameGroup& scene : pool.scenes()) {
    Random random(seed, RandomUse::kSampleOrder, {scene.name_digest, attempt});
    keyed.emplace_back(random.bits(), &scene);
  }
  std::ranges::sort(keyed);
  ValidationDraw::Groups order;
  order.reserve(keyed.size());
  for (const auto& [key, scene] : keyed) order.push_back(scene);
  return order;
}

// Scenes of unequal sizes can lead a greedy draw into a dead end, so several orders are tried.
ValidationDraw draw_whole_scenes(const ScenePool& pool, double share, std::uint32_t seed) {
  const auto draw = [&](int attempt) {
    ValidationDraw drawn(pool, share);
    drawn.take_scenes(shuffle_scenes(pool, seed, attempt),
                      /*starts_large=*/attempt >= kMaxDraws / 2);
    return drawn;
  };
  ValidationDraw best = draw(0);
  for (int attempt = 1; attempt < kMaxDraws && best.faults() != std::pair(0, 0); ++attempt) {
    ValidationDraw next = draw(attempt);
    if (next.faults() < best.faults()) best = std::move(next);
  }
  return best;
}

}  // namespace

void hold_out_at_random(Annotations& annotations, float percent, std::uint32_t seed) {
  std::vector<AnnotatedFrame>& training = annotations.folds[kTrainingFold].frames;
  if (percent <= 0 || training.size() < 2) return;
  const ScenePool pool(training);
  ValidationDraw draw = draw_whole_scenes(pool, percent / 100.0, seed);

  const bool has_dominant_scene = std::ranges::any_of(
      pool.scenes(), [&](const FrameGroup& scene) { return scene.size() > 0.75 * pool.size(); });
  if (!draw.validates_objects() || (draw.is_too_small() && has_dominant_scene)) {
    if (const FrameGroup* cut = draw.take_ends_of_scenes()) {
      log::warning(
          "{} of the {} images show the same scene as {}, and too few others can be held out. "
          "The scene's last images by name validate, so the AP may flatter the model. For a true "
          "AP, add a validation set from another recording",
          cut->size(), pool.size(), image_name(training[cut->frames.front()]));
    }
  }

  std::vector<AnnotatedFrame> frames = std::exchange(training, {});
  for (int i = 0; i < std::ssize(frames); ++i) {
    const int fold = draw.is_held(i) ? kValidationFold : kTrainingFold;
    annotations.folds[fold].frames.push_back(std::move(frames[i]));
  }
}

}  // namespace dnv2::data
