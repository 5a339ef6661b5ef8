// Pairs labels with the images that share their names. Where several folders do, their paths
// decide.

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "commands/init/evidence.h"

namespace dnv2::init {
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
  kEvenDerived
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
};

// Ranks a match. Returns false if it is by chance, or of previews, masks or the like.
bool rank_match(Match& match, int kinship, const Inventory& inventory) {
  static const std::set<std::string> derived = {"annotated",
                                                "preview",
                                                "previews",
                                                "vis",
                                                "viz",
                                                "visualization",
                                                "visualizations",
                                                "overlay",
                                                "overlays",
                                                "mask",
                                                "masks",
                                                "depth",
                                                "seg",
                                                "segmentation",
                                                "segmentationclass",
                                                "segmentationobject",
                                                "thumb",
                                                "thumbs",
                                                "thumbnails",
                                                "predictions"};
  const auto& files = inventory.images.at(*match.images);
  if (2 * match.names.size() < std::min(files.size(), match.labels->names.size())) return false;
  const std::vector<std::string> own =
      telling_words(match.labels->path / match.labels->image_folder.relative_path());
  for (const std::string& word : telling_words(*match.images)) {
    const bool is_shared = std::ranges::count(own, word) > 0;
    if (!is_shared && derived.contains(word) && kinship != kEvenDerived) return false;
    match.rank.second += is_shared ? 1 : 0;
  }
  const auto& [name, size] = match.labels->sample;
  if (const auto file = files.find(name); file != files.end()) {
    Diagnostics().attempt([&] {
      match.rank.first =
          image::read_image_info(inventory.root / *match.images / file->second).upright_size() ==
          size;
    });
  }
  return true;
}

class Pairing {
 public:
  explicit Pairing(const Inventory& inventory) : inventory_(inventory) {}

  // Gives the sources the unclaimed images that are related to them in this way.
  void claim_images(std::span<const LabelSource* const> sources, int kinship) {
    std::vector<Match> matches = find_matches(sources, kinship);
    std::erase_if(matches, [&](Match& match) { return !rank_match(match, kinship, inventory_); });
    std::ranges::stable_sort(matches, std::greater(), &Match::rank);
    for (Match& match : matches) claim(std::move(match));
  }

  std::deque<Match> accepted;

 private:
  std::vector<Match> find_matches(std::span<const LabelSource* const> sources, int kinship) {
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
    const Inventory& inventory, std::vector<const LabelSource*> sources) {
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
    for (int kinship = kDeclaredPath; kinship <= kEvenDerived; ++kinship)
      pairing.claim_images(members, kinship);
  }

  // A file that lists images makes one part, with the folder that holds them all.
  std::map<std::pair<fs::path, fs::path>, spec::FolderPart> parts;
  std::size_t count = 0;
  for (const auto& [labels, images, names, rank] : pairing.accepted) {
    const spec::FolderPart first{.images = *images,
                                 .labels = labels->path,
                                 .unlabelled_is_empty = labels->omits_empty_files};
    spec::FolderPart& part =
        parts.try_emplace({labels->files.empty() ? "" : *images, labels->path}, first)
            .first->second;
    while (!is_within(*images, part.images)) part.images = parent_of(part.images);
    count += names.size();
  }
  const auto values = std::views::values(parts);
  return {{values.begin(), values.end()}, count};
}

}  // namespace dnv2::init
