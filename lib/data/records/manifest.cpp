#include "data/records/manifest.h"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <regex>
#include <vector>

#include "base/digest.h"
#include "base/error.h"
#include "base/files.h"
#include "base/liveness.h"
#include "base/paths.h"
#include "data/labels/formats.h"
#include "data/records/tfrecord.h"

namespace dnv2::data {
namespace {

namespace fs = std::filesystem;

constexpr int kManifestVersion = 1;

const std::regex& shard_suffix() {
  static const std::regex suffix(R"((-fold-\d+-of-\d+)?(-shard-\d+-of-\d+)?$)");
  return suffix;
}

// Returns the files and folders that hold the labels and the split, relative to the dataset's root.
std::vector<fs::path> label_sources(const spec::Convert& spec) {
  std::vector<fs::path> names;
  if (const auto* kitti = std::get_if<spec::Kitti>(&spec.labels)) {
    names.emplace_back(kitti->label_dir_name.empty() ? "." : kitti->label_dir_name);
    if (kitti->partition_mode == spec::PartitionMode::kSequence) {
      names.emplace_back(kitti->sequence_to_frames_file);
    }
  } else if (const auto* coco = std::get_if<spec::Coco>(&spec.labels)) {
    for (const spec::CocoFold& fold : coco->folds) names.emplace_back(fold.annotation_file);
  } else {
    const auto& folder = std::get<spec::Folder>(spec.labels);
    std::set<std::string> seen;  // many parts may share their labels
    for (const auto* parts : {&folder.train, &folder.validation}) {
      for (const spec::FolderPart& part : *parts) {
        for (const std::string& name : {part.labels, part.class_names_file}) {
          if (!name.empty() && seen.insert(name).second) names.emplace_back(name);
        }
      }
    }
    for (const auto* lists : {&folder.train_lists, &folder.validation_lists, &folder.test_lists}) {
      names.insert(names.end(), lists->begin(), lists->end());
    }
    if (!folder.class_names_file.empty()) names.emplace_back(folder.class_names_file);
  }
  return names;
}

std::vector<fs::path> label_files(const spec::Convert& spec, const fs::path& name) {
  const fs::path source = root_of(spec) / name;
  const auto* folder = std::get_if<spec::Folder>(&spec.labels);
  const std::string_view own = folder ? label_format(folder->format).extension : ".txt";
  std::error_code absent;
  if (fs::is_regular_file(source, absent)) return {source};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(source, absent)) {
    const std::string extension = lower_extension(entry.path());
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if ((extension == ".txt" || extension == ".xml" || extension == own) && !is_hidden &&
        entry.is_regular_file(absent)) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::uint64_t digest_labels(const spec::Convert& spec, void (*add)(Digest&, const fs::path&)) {
  Digest digest;
  for (const fs::path& source : label_sources(spec)) {
    for (const fs::path& file : label_files(spec, source)) {
      digest.add(file.filename().string());
      add(digest, file);
      note_progress();
    }
  }
  return digest.value();
}

// Hashes a file's size, inode and ctime. Unlike the other times, ctime cannot be set back.
void add_times(Digest& digest, const fs::path& file) {
  struct stat status{};
  stat(file.c_str(), &status);
  digest.add(status.st_size, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void add_content(Digest& digest, const fs::path& file) { digest.add(digest_of_file(file)); }

}  // namespace

RecordSet RecordSet::of_shard(const fs::path& path) {
  const fs::path shard = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  const std::string name = shard.filename();
  std::smatch suffix;
  std::regex_search(name, suffix, shard_suffix());
  return RecordSet(shard.parent_path() / suffix.prefix().str());
}

fs::path RecordSet::absolute_folder() const {
  return fs::weakly_canonical(fs::current_path() / prefix_).parent_path();
}

std::set<std::string> RecordSet::find_shards() const {
  std::set<std::string> suffixes;
  if (!fs::is_directory(fs::current_path() / prefix_.parent_path())) return suffixes;
  const std::string stem = prefix_.filename();
  for (const std::string& name : list_folder(prefix_.parent_path())) {
    if (!name.starts_with(stem)) continue;
    const std::string suffix = name.substr(stem.size());
    if (!std::regex_match(suffix, shard_suffix()) || !fs::is_regular_file(file(suffix))) continue;
    if (!suffix.empty() || starts_with_record(prefix_)) suffixes.insert(suffix);
  }
  return suffixes;
}

fs::path RecordSet::hidden_file(std::string_view extension) const {
  return prefix_.parent_path() / fmt::format(".{}{}", prefix_.filename().string(), extension);
}

void RecordSet::mark_trained(bool has_trained) const {
  std::error_code ignored;
  if (!has_trained) {
    fs::remove(hidden_file(".trained"), ignored);
  } else if (fs::exists(manifest_file())) {  // with no manifest, records count as trained on
    const std::ofstream mark(hidden_file(".trained"));
  }
}

// The manifest is CBOR rather than JSON, because file names need not be UTF-8.
std::optional<Manifest> RecordSet::read_manifest() const {
  if (std::error_code absent; !fs::exists(manifest_file(), absent)) return std::nullopt;
  try {
    const auto stored = nlohmann::json::from_cbor(read_file(manifest_file()));
    if (stored.at("version") > kManifestVersion) {
      throw InputError("{} is from a newer release; use that", manifest_file().string());
    }
    const int fold = stored.at("validation_fold");
    return Manifest{.spec_text = stored.at("spec"),
                    .validation_fold = fold < 0 ? std::nullopt : std::optional(fold),
                    .root = stored.at("root").get<std::string>(),
                    .folder = stored.at("folder").get<std::string>(),
                    .labels = {stored.at("label_times"), stored.at("label_contents")},
                    .shards = stored.at("shards"),
                    .split = {stored.at("split_settings"), stored.at("folds")},
                    .optional_classes = stored.at("optional_classes")};
  } catch (const nlohmann::json::exception& failure) {
    throw InputError("{} is damaged ({:.200}); remove it, and run dataset_convert again",
                     manifest_file().string(), failure.what());
  }
}

std::string encode_manifest(const Manifest& manifest) {
  std::string bytes;
  nlohmann::json::to_cbor({{"version", kManifestVersion},
                           {"spec", manifest.spec_text},
                           {"validation_fold", manifest.validation_fold.value_or(-1)},
                           {"root", manifest.root.string()},
                           {"folder", manifest.folder.string()},
                           {"label_times", manifest.labels.times},
                           {"label_contents", manifest.labels.contents},
                           {"shards", manifest.shards},
                           {"split_settings", manifest.split.settings},
                           {"folds", manifest.split.folds},
                           {"optional_classes", manifest.optional_classes}},
                          bytes);
  return bytes;
}

fs::path root_of(const spec::Convert& spec) {
  const auto written = [](const auto& labels) { return labels.root_directory_path; };
  return fs::current_path() / resolve_path(std::visit(written, spec.labels));
}

bool has_labels(const spec::Convert& spec) {
  return std::ranges::any_of(label_sources(spec), [&](const fs::path& source) {
    return !label_files(spec, source).empty();
  });
}

LabelStamp stamp_labels(const spec::Convert& spec) {
  return {digest_labels(spec, add_times), digest_labels(spec, add_content)};
}

bool labels_differ(const spec::Convert& spec, const LabelStamp& stamp) {
  return digest_labels(spec, add_times) != stamp.times &&
         digest_labels(spec, add_content) != stamp.contents;
}

}  // namespace dnv2::data
