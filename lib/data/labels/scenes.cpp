#include "data/labels/scenes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <future>
#include <map>
#include <numeric>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/host.h"
#include "base/liveness.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "data/labels/folder.h"
#include "data/labels/scene_names.h"
#include "image/fingerprint.h"
#include "image/image.h"

namespace dnv2::data {
namespace {

// Images this close are copies, even among the pictures of a fixed camera.
constexpr float kCopyDistance = 0.003F;
// If a scene's images are typically further apart than this, its camera moves.
constexpr float kSharedBackgroundDistance = 0.75F;

constexpr std::string_view kNameDigits = "0123456789";

// Returns the distance within which two images show the same scene. It shrinks in a large dataset,
// where chance likenesses would otherwise chain unrelated images together.
float same_scene_distance(std::size_t image_count) {
  const double excess = std::max(1.0, static_cast<double>(image_count) / 2000);
  return static_cast<float>(0.22 / std::pow(excess, 1.0 / 6));
}

// A match that needs mirroring or turning must be twice as close. An augmented copy is almost
// exact, while seven more orientations give unrelated pictures seven more chances to look alike.
float scene_distance(const image::FingerprintMatcher& a, const image::Fingerprint& b) {
  const image::PictureDistance distance = a.distance_to(b);
  return std::min(distance.as_stored, 2 * distance.in_any_orientation);
}

// Disjoint sets of image numbers. Each set is known by its lowest member.
class SceneSets {
 public:
  explicit SceneSets(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int find(int image) {
    while (parents_[image] != image) image = parents_[image] = parents_[parents_[image]];
    return image;
  }

  void join(int a, int b) {
    a = find(a);
    b = find(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

  // Makes each image a set of its own. `images` must consist of whole sets.
  void separate(std::span<const int> images) {
    for (const int image : images) parents_[image] = image;
  }

  std::map<int, std::vector<int>> sets_of_at_least(int size) {
    std::vector<int> sizes(parents_.size());
    for (int image = 0; image < std::ssize(parents_); ++image) ++sizes[find(image)];
    std::map<int, std::vector<int>> members;
    for (int image = 0; image < std::ssize(parents_); ++image) {
      if (sizes[find(image)] >= size) members[find(image)].push_back(image);
    }
    return members;
  }

 private:
  std::vector<int> parents_;
};

// Joins images whose fingerprints are within a distance. Comparing all pairs would take quadratic
// time, so a large set is halved again and again, by which of two random images each is more like,
// and only the small groups that result are compared in full. A close pair can be parted by
// chance, so that is repeated with other random images.
class LookalikeSearch {
 public:
  LookalikeSearch(std::span<const image::Fingerprint> fingerprints, float distance, SceneSets& sets)
      : fingerprints_(fingerprints), distance_(distance), sets_(sets) {}

  // `images` are in the order of their names.
  void join(std::span<const int> images) {
    if (images.size() <= kMaxComparedInFull) {
      join_all_pairs(images);
      return;
    }
    join_neighbours_by_name(images, kNeighboursByName);
    std::vector<Entry> entries;
    entries.reserve(images.size());
    for (const int image : images) entries.push_back({.image = image});
    for (int round = 0; round < kRounds; ++round) halve_and_join(entries);
  }

  // Compares each image with only the next `count`.
  void join_neighbours_by_name(std::span<const int> images, std::size_t count) {
    for (std::size_t i = 0; i < images.size(); ++i)
      join_first_with_rest(images.subspan(i, std::min(count + 1, images.size() - i)));
  }

 private:
  static constexpr std::size_t kMaxComparedInFull = 4000;
  static constexpr std::size_t kNeighboursByName = 8;
  static constexpr std::size_t kMaxGroupSize = 100;
  static constexpr int kRounds = 12;

  struct Entry {
    float side = 0;
    int image = 0;
    auto operator<=>(const Entry&) const = default;
  };

  void join_first_with_rest(std::span<const int> images) {
    const image::FingerprintMatcher first(fingerprints_[images.front()]);
    for (const int other : images.subspan(1)) {
      if (scene_distance(first, fingerprints_[other]) < distance_)
        sets_.join(images.front(), other);
    }
  }

  void join_all_pairs(std::span<const int> images) {
    for (std::size_t i = 0; i + 1 < images.size(); ++i) join_first_with_rest(images.subspan(i));
    note_progress();
  }

  void halve_and_join(std::span<Entry> entries) {
    if (entries.size() <= kMaxGroupSize) {
      std::vector<int> images;
      images.reserve(entries.size());
      for (const Entry& entry : entries) images.push_back(entry.image);
      join_all_pairs(images);
      return;
    }
    const auto pick = [&] {
      const int image = entries[random_.integer(0, std::ssize(entries) - 1)].image;
      return image::FingerprintMatcher(fingerprints_[image]);
    };
    const image::FingerprintMatcher left = pick();
    const image::FingerprintMatcher right = pick();
    for (Entry& entry : entries) {
      const image::Fingerprint& fingerprint = fingerprints_[entry.image];
      entry.side = left.distance_to(fingerprint).in_any_orientation -
                   right.distance_to(fingerprint).in_any_orientation;
    }
    // Halving at the median bounds the depth, even if all the images are identical.
    const std::ptrdiff_t half = std::ssize(entries) / 2;
    std::nth_element(entries.begin(), entries.begin() + half, entries.end());
    halve_and_join(entries.first(half));
    halve_and_join(entries.subspan(half));
  }

  std::span<const image::Fingerprint> fingerprints_;
  float distance_;
  SceneSets& sets_;
  Random random_{0, RandomUse::kSampleOrder};
};

// Estimates the median distance between two of the images.
float typical_distance(std::span<const image::Fingerprint> fingerprints,
                       std::span<const int> images) {
  Random random(0, RandomUse::kSampleOrder);
  const auto pick = [&] { return fingerprints[images[random.integer(0, std::ssize(images) - 1)]]; };
  std::vector<float> distances(501);
  for (float& distance : distances) {
    const image::FingerprintMatcher first(pick());
    distance = scene_distance(first, pick());
  }
  std::ranges::sort(distances);
  return distances[distances.size() / 2];
}

void join_by_content(std::span<const image::Fingerprint> fingerprints, SceneSets& sets) {
  std::vector<int> images(fingerprints.size());
  std::iota(images.begin(), images.end(), 0);
  const float usual_limit = same_scene_distance(images.size());
  LookalikeSearch(fingerprints, usual_limit, sets).join(images);

  // A fixed camera's background makes all its pictures alike. If such a scene is too large to hold
  // out, it is divided, and only pictures that are much closer than is usual in it stay together.
  // Neighbours by name need not be as close, so that a clip stays whole.
  const int too_large = std::max(10, static_cast<int>(0.4 * images.size()) + 1);
  for (const auto& [first, scene] : sets.sets_of_at_least(too_large)) {
    const float typical = typical_distance(fingerprints, scene);
    if (typical > kSharedBackgroundDistance) continue;
    sets.separate(scene);
    const float limit = std::max(kCopyDistance, typical / 8);
    LookalikeSearch(fingerprints, limit, sets).join(scene);
    LookalikeSearch(fingerprints, std::min(usual_limit, typical / 2), sets)
        .join_neighbours_by_name(scene, 1);
  }
}

// Returns a path's folder, with its final slash, and its file name.
std::pair<std::string_view, std::string_view> folder_and_name(std::string_view id) {
  const std::size_t start = id.rfind('/') + 1;
  return {id.substr(0, start), id.substr(start)};
}

struct NamedClipFrame {
  std::string_view number;
  std::string_view folder;
  int image = 0;
  auto operator<=>(const NamedClipFrame&) const = default;
};

// Joins the frames that bear one clip's name. If two folders have the same frame number, they hold
// different clips of that name, and frames are joined only within each folder.
void join_clip(std::vector<NamedClipFrame>& frames, SceneSets& sets) {
  std::ranges::sort(frames);
  const auto clash = [](const NamedClipFrame& a, const NamedClipFrame& b) {
    return a.number == b.number && a.folder != b.folder;
  };
  const bool is_one_clip = std::ranges::adjacent_find(frames, clash) == frames.end();
  std::map<std::string_view, int> first_in_folder;
  for (const NamedClipFrame& frame : frames) {
    const std::string_view folder = is_one_clip ? "" : frame.folder;
    sets.join(first_in_folder.emplace(folder, frame.image).first->second, frame.image);
  }
}

// Joins each augmented copy with its original: the one in its own folder, or else the only one.
void join_augmented(std::span<AnnotatedFrame* const> frames, SceneSets& sets) {
  std::map<std::string_view, std::map<std::string_view, int>> by_name;  // and then by folder
  for (int image = 0; image < std::ssize(frames); ++image) {
    const auto [folder, name] = folder_and_name(frames[image]->id);
    by_name[name].emplace(folder, image);
  }
  for (const auto& [name, copies] : by_name) {
    const auto found = by_name.find(name_before_augmentation(name).value_or(""));
    if (found == by_name.end()) continue;
    const auto& originals = found->second;
    for (const auto& [folder, copy] : copies) {
      const auto original = originals.size() == 1 ? originals.begin() : originals.find(folder);
      if (original != originals.end()) sets.join(original->second, copy);
    }
  }
}

void join_by_name(std::span<AnnotatedFrame* const> frames, std::span<const std::uint8_t> is_decoded,
                  SceneSets& sets) {
  std::map<std::pair<std::string_view, std::string_view>, int> first_variant;
  std::map<std::string_view, std::vector<NamedClipFrame>> clips;
  for (int image = 0; image < std::ssize(frames); ++image) {
    if (is_decoded[image] == 0) continue;
    auto [folder, name] = folder_and_name(frames[image]->id);
    if (const std::optional<std::string_view> original = name_before_roboflow(name)) {
      name = *original;
      sets.join(first_variant.emplace(std::pair(folder, name), image).first->second, image);
    }
    if (const std::optional<ClipFrameName> parsed = parse_clip_frame_name(folder, name))
      clips[parsed->clip].push_back({parsed->number, folder, image});
  }
  for (auto& [name, clip] : clips) join_clip(clip, sets);
}

std::vector<AnnotatedFrame*> frames_by_name(Annotations& annotations) {
  std::vector<std::pair<std::string, AnnotatedFrame*>> keyed;
  for (Fold& fold : annotations.folds) {
    for (AnnotatedFrame& frame : fold.frames)
      keyed.emplace_back(natural_sort_key(image_name(frame)), &frame);
  }
  std::ranges::sort(keyed);
  std::vector<AnnotatedFrame*> frames;
  frames.reserve(keyed.size());
  for (const auto& [key, frame] : keyed) frames.push_back(frame);
  return frames;
}

struct FingerprintedImages {
  std::vector<image::Fingerprint> fingerprints;  // blank for an image that was not decoded
  std::vector<std::uint8_t> is_decoded;          // bytes, since several threads write them
};

FingerprintedImages fingerprint_images(
    std::span<AnnotatedFrame* const> frames, const std::filesystem::path& root,
    const std::function<void(std::size_t, std::size_t)>& progress) {
  constexpr std::size_t kImagesPerTask = 32;
  const std::size_t count = frames.size();
  FingerprintedImages images{std::vector<image::Fingerprint>(count),
                             std::vector<std::uint8_t>(count)};
  const auto read = [&](std::size_t first) {
    for (std::size_t i = first; i < std::min(first + kImagesPerTask, count); ++i) {
      try {
        images.fingerprints[i] = image::read_fingerprint(root / image_name(*frames[i]));
        images.is_decoded[i] = 1;
      } catch (const InputError& damage) {
        log::debug("{}", damage.what());  // the loader reports it, if it is ever read
      }
      note_progress();
    }
  };
  WorkerPool pool(usable_cores());
  std::vector<std::future<void>> tasks;
  for (std::size_t first = 0; first < count; first += kImagesPerTask)
    tasks.push_back(pool.submit([&read, first] { read(first); }));
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    tasks[task].get();
    if (progress) progress(std::min((task + 1) * kImagesPerTask, count), count);
  }
  return images;
}

}  // namespace

void find_scenes(Annotations& annotations, const std::filesystem::path& root,
                 const std::function<void(std::size_t done, std::size_t total)>& progress) {
  const std::vector<AnnotatedFrame*> frames = frames_by_name(annotations);
  const FingerprintedImages images = fingerprint_images(frames, root, progress);
  SceneSets sets(frames.size());
  join_by_content(images.fingerprints, sets);
  join_by_name(frames, images.is_decoded, sets);
  join_augmented(frames, sets);
  for (int image = 0; image < std::ssize(frames); ++image) frames[image]->scene = sets.find(image);
}

std::vector<std::pair<std::string, std::string>> find_leaks(const Annotations& annotations) {
  if (std::ssize(annotations.folds) <= kTrainingFold) return {};
  const auto key_of = [](const AnnotatedFrame& frame) {
    return natural_sort_key(folder_and_name(frame.id).second);
  };
  std::map<int, std::map<std::string, const AnnotatedFrame*>> training_of_scene;
  for (const AnnotatedFrame& frame : annotations.folds[kValidationFold].frames) {
    if (frame.scene >= 0) training_of_scene.try_emplace(frame.scene);
  }
  for (const AnnotatedFrame& frame : annotations.folds[kTrainingFold].frames) {
    const auto scene = training_of_scene.find(frame.scene);
    if (scene != training_of_scene.end()) scene->second.emplace(key_of(frame), &frame);
  }
  std::vector<std::pair<std::string, std::string>> leaks;
  for (const AnnotatedFrame& frame : annotations.folds[kValidationFold].frames) {
    const auto scene = training_of_scene.find(frame.scene);
    if (scene == training_of_scene.end() || scene->second.empty()) continue;
    auto neighbour = scene->second.upper_bound(key_of(frame));
    if (neighbour != scene->second.begin()) --neighbour;
    leaks.emplace_back(image_name(*neighbour->second), image_name(frame));
  }
  return leaks;
}

std::string natural_sort_key(std::string_view name) {
  constexpr std::size_t kNumberWidth = 20;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    const std::size_t end = std::min(name.find_first_not_of(kNameDigits, at), name.size());
    if (end == at) {
      key += name[at++];
    } else {
      key += fmt::format("{:0>{}}", name.substr(at, end - at), kNumberWidth);
      at = end;
    }
  }
  // The name itself breaks the tie between "7" and "07".
  return key.append(1, '\0').append(name);
}

}  // namespace dnv2::data
