// Pairs labels with the images that share their names. Where several folders do, their paths
// decide.

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <regex>
#include <unordered_map>

#include "data/layout/evidence.h"

namespace dnv2::layout {
namespace {

// The ways in which labels and images may be related by their paths, the surest first.
enum Kinship {
  kDeclaredPath,
  kSameFolder,
  kSameWords,
  kDeclaredName,
  kSameName,
  kSiblings,
  kAny,
  kFewNames  // a file lists only a few of the folder's images
};

// Labels and images are related in that way if their keys are equal. For images, `declared` is ".".
std::string kinship_key(int kinship, const fs::path& path, const fs::path& folder,
                        const fs::path& declared) {
  if (kinship == kDeclaredPath) return (folder / declared / "").lexically_normal();
  if (kinship == kSameFolder) return folder;
  if (kinship == kSameWords) return fmt::format("{}", telling_words(path));
  if (kinship == kDeclaredName) return (declared == "." ? folder : declared).filename();
  if (kinship == kSameName) return folder.filename();
  return kinship == kSiblings ? parent_of(path) : "";
}

struct Match {
  const LabelSource* labels = nullptr;
  const fs::path* images = nullptr;
  std::vector<std::string> names;  // those that both have
  // Whether the sizes agree, and how many words the paths share. The higher rank wins a conflict.
  std::pair<bool, std::ptrdiff_t> rank;

  std::vector<std::string> labels_words() const {
    return telling_words(labels->path / labels->image_folder.relative_path());
  }
};

// Returns whether a folder's name marks its images as previews, masks or the like.
bool is_derived(const Match& match, const Inventory& inventory) {
  static const std::regex derived(
      "annotated|(preview|visuali[sz]ation|overlay|mask|thumb|thumbnail|prediction)s?|"
      "vi[sz]|depth|seg|segmentation(class|object)?");
  static const std::regex of_labels("(.*/)?(gt|ground_?truth|annotations|labels)(/.*)?",
                                    std::regex::icase);
  const std::vector<std::string> own = match.labels_words();
  return std::ranges::any_of(telling_words(*match.images),
                             [&](const std::string& word) {
                               return std::ranges::count(own, word) == 0 &&
                                      std::regex_match(word, derived);
                             }) ||
         (inventory.images.at(*match.images).begin()->second.ends_with(".png") &&
          std::regex_match(match.images->string(), of_labels));
}

class Pairing {
 public:
  explicit Pairing(const Inventory& inventory) : inventory_(inventory) {}

  // Gives the sources the unclaimed images that are related to them in this way.
  void claim_images(std::span<const LabelSource* const> sources, int kinship, bool takes_derived) {
    std::vector<Match> matches = find_matches(sources, kinship);
    std::erase_if(matches, [&](Match& match) {
      return !rank(match, kinship) || (!takes_derived && is_derived(match, inventory_));
    });
    std::ranges::stable_sort(matches, std::greater(), &Match::rank);
    for (Match& match : matches) {
      words_decide_ = words_decide_ || (kinship == kSameWords && match.rank.second > 0);
      claim(std::move(match));
    }
  }

  // A label file is found by name alone, so it would label an image in each folder that has one.
  void refuse_shared_label_files() {
    for (const Match& match : accepted) {
      if (match.labels->files.empty()) continue;
      for (const auto& [name, file] : inventory_.images.at(*match.images)) {
        const auto owner = owners_[match.labels].find(name);
        if (owner == owners_[match.labels].end() || owner->second->images == match.images) continue;
        throw InputError(
            "one label file in {} fits {} in both {} and {}; rename one, or choose with --images",
            match.labels->path.string(), file, match.images->string(),
            owner->second->images->string());
      }
    }
  }

  std::deque<Match> accepted;

 private:
  // Ranks a match. Returns false if the names may be the same by chance.
  bool rank(Match& match, int kinship) const {
    const auto& files = inventory_.images.at(*match.images);
    const bool is_list = match.labels->files.empty();
    const bool is_few = 2 * match.names.size() < std::min(files.size(), match.labels->names.size());
    if (is_few && !(is_list && kinship == kFewNames)) return false;

    const std::vector<std::string> own = match.labels_words();
    const std::vector<std::string> theirs = telling_words(*match.images);
    for (const std::string& word : theirs)
      match.rank.second += std::ranges::count(own, word) > 0 ? 1 : 0;
    const SplitKind split = split_named_by(match.labels->path, /*within_names=*/true);
    const SplitKind their_split = split_named_by(*match.images, /*within_names=*/false);
    const bool words_differ = match.rank.second < std::min(std::ssize(own), std::ssize(theirs));
    // Where cam1/labels goes with cam1/images, cam2/labels does not go with cam3/images.
    if (kinship >= kAny && words_differ && (is_few || (words_decide_ && !is_list)) &&
        (split == SplitKind::kNone ? !is_list : split != their_split))
      return false;

    const auto& [name, size] = match.labels->sample;
    if (const auto file = files.find(name); file != files.end()) {
      Diagnostics().attempt([&] {
        match.rank.first =
            image::read_image_info(inventory_.root / *match.images / file->second).upright_size() ==
            size;
      });
    }
    return true;
  }

  std::vector<Match> find_matches(std::span<const LabelSource* const> sources, int kinship) {
    if (std::ranges::all_of(sources, [&](const LabelSource* source) {
          return owners_[source].size() == source->names.size();
        }))
      return {};
    std::unordered_map<std::string, std::vector<const fs::path*>> holders;  // by key and name
    for (const auto& [folder, files] : inventory_.images) {
      const std::string key = kinship_key(kinship, folder, folder, ".") + '\n';
      for (auto file = files.begin(); file != files.end(); file = files.upper_bound(file->first)) {
        if (!owners_[&folder].contains(file->first)) holders[key + file->first].push_back(&folder);
      }
    }
    std::vector<Match> matches;
    for (const LabelSource* source : sources) {
      const fs::path folder = source->files.empty() ? parent_of(source->path) : source->path;
      const std::string key =
          kinship_key(kinship, source->path, folder, source->image_folder) + '\n';
      std::map<fs::path, Match> by_folder;
      for (const std::string& name : source->names) {
        if (owners_[source].contains(name)) continue;
        for (const fs::path* images : holders[key + name]) {
          by_folder.try_emplace(*images, source, images).first->second.names.push_back(name);
        }
      }
      for (auto& [images, match] : by_folder) matches.push_back(std::move(match));
    }
    return matches;
  }

  // Accepts a match unless better ones have taken half of its names. An equal one is ambiguous.
  void claim(Match match) {
    const Match* rival = nullptr;
    const std::size_t taken = std::ranges::count_if(match.names, [&](const std::string& name) {
      for (const void* side : std::array<const void*, 2>{match.labels, match.images}) {
        if (owners_[side].contains(name)) return (rival = owners_[side][name]) != nullptr;
      }
      return false;
    });
    if (2 * taken < match.names.size()) {
      const Match& kept = accepted.emplace_back(std::move(match));
      for (const std::string& name : kept.names)
        owners_[kept.labels][name] = owners_[kept.images][name] = &kept;
    } else if (rival->rank == match.rank && rival->labels == match.labels) {
      throw InputError("the labels in {} fit the images of both {} and {}; choose with --images",
                       match.labels->path.string(), rival->images->string(),
                       match.images->string());
    } else if (rival->rank == match.rank) {
      throw InputError("the images in {} have labels in both {} and {}; choose with --labels",
                       match.images->string(), rival->labels->path.string(),
                       match.labels->path.string());
    }
  }

  const Inventory& inventory_;
  bool words_decide_ = false;  // some folders have been paired by the words of their paths
  // The match that has taken each name, for each source and each folder of images.
  std::unordered_map<const void*, std::unordered_map<std::string, const Match*>> owners_;
};

}  // namespace

std::vector<std::string> telling_words(const fs::path& path) {
  static const std::set<std::string> common = {
      "image",       "images",   "img",    "imgs",  "jpegimages", "photo",     "photos",
      "picture",     "pictures", "frames", "rgb",   "label",      "labels",    "annotation",
      "annotations", "ann",      "anno",   "anns",  "gt",         "instances", "json",
      "xml",         "txt",      "coco",   "kitti", "voc",        "yolo"};
  std::vector<std::string> words(1);
  for (const unsigned char letter : path.string()) {
    const bool is_new_kind = !words.back().empty() && absl::ascii_isdigit(letter) !=
                                                          absl::ascii_isdigit(words.back().back());
    const bool is_separator = absl::ascii_ispunct(letter) || letter == ' ';
    if (is_separator || is_new_kind) words.emplace_back();
    if (!is_separator) words.back() += absl::ascii_tolower(letter);
  }
  std::erase_if(words,
                [](const std::string& word) { return word.empty() || common.contains(word); });
  return words;
}

std::pair<std::vector<spec::FolderPart>, std::size_t> pair_labels(
    const Inventory& inventory, const std::vector<const LabelSource*>& sources) {
  // Sources take turns: files named for one split before the one that they were cut from, and
  // folders with no valid box last.
  std::map<int, std::vector<const LabelSource*>> turns;
  for (const LabelSource* source : sources) {
    const SplitKind split = split_named_by(source->path.filename(), /*within_names=*/true);
    const bool is_cut = source->files.empty() && split != SplitKind::kNone &&
                        source->path.string().find("trainval") == std::string::npos;
    turns[is_cut ? 0 : source->format ? 1 : 2].push_back(source);
  }
  Pairing pairing(inventory);
  for (const auto& [turn, members] : turns) {
    for (const bool takes_derived : {false, true}) {
      for (int kinship = kDeclaredPath; kinship <= kFewNames; ++kinship)
        pairing.claim_images(members, kinship, takes_derived);
    }
  }
  pairing.refuse_shared_label_files();

  std::map<std::pair<fs::path, fs::path>, spec::FolderPart> parts;
  std::size_t count = 0;
  for (const auto& [labels, images, names, rank] : pairing.accepted) {
    parts[{*images, labels->path}] = {.images = *images,
                                      .labels = labels->path,
                                      .unlabelled_is_empty = labels->omits_empty_files};
    count += names.size();
  }
  const auto values = std::views::values(parts);
  return {{values.begin(), values.end()}, count};
}

}  // namespace dnv2::layout
