// The manifest says how a set of records was made. It is a hidden file beside the shards, so TAO's
// records have none, nor do records that were copied without it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/file_lock.h"
#include "spec/convert.h"

namespace dnv2::data {

// Digests of all the files that a conversion takes its labels from.
struct LabelStamp {
  std::uint64_t times = 0;  // digest of names, sizes and times, which is quick to check
  std::uint64_t contents = 0;
};

struct StableSplit {
  std::string settings;
  std::map<std::string, int> folds;  // the fold of every frame ever converted here, by frame id
};

struct Manifest {
  std::string spec_text;
  std::optional<int> validation_fold;  // the value of --validation_fold
  std::filesystem::path root;          // the dataset's root, as an absolute path
  std::filesystem::path folder;        // the shards' folder, as an absolute path
  LabelStamp labels;
  std::map<std::string, std::uint64_t> shards;  // each shard's digest, by file name suffix
  StableSplit split;
  // The classes that a training spec may omit without listing them as background, as TAO allows.
  std::set<std::string> optional_classes;
};

// A set of records: the shards, manifest and other files that share one path prefix.
class RecordSet {
 public:
  explicit RecordSet(std::filesystem::path prefix) : prefix_(std::move(prefix)) {}
  // Returns the set that a shard belongs to, judging by its name or that of its link target.
  static RecordSet of_shard(const std::filesystem::path& path);

  const std::filesystem::path& prefix() const { return prefix_; }
  std::filesystem::path file(const std::string& suffix) const { return prefix_.string() + suffix; }
  std::filesystem::path absolute_folder() const;
  // Returns the suffixes of the existing files that are named like this set's shards.
  std::set<std::string> find_shards() const;

  std::filesystem::path manifest_file() const { return hidden_file(".manifest"); }
  // Reads the manifest, if any. Throws InputError if it is damaged or from a newer release.
  std::optional<Manifest> read_manifest() const;

  // Locks the set, for converting or for checking it against its manifest. The folder must exist.
  FileLock lock() const { return {hidden_file(".lock"), "convert the records"}; }

  // Records whether the set has been trained on. Does nothing if the folder is read-only.
  void mark_trained(bool has_trained) const;
  bool has_trained() const { return std::filesystem::exists(hidden_file(".trained")); }

  auto operator<=>(const RecordSet&) const = default;

 private:
  std::filesystem::path hidden_file(std::string_view extension) const;

  std::filesystem::path prefix_;
};

std::string encode_manifest(const Manifest& manifest);

// Returns the spec's root_directory_path as an absolute path.
std::filesystem::path root_of(const spec::Convert& spec);

// Returns whether any label file that the spec names exists under its root.
bool has_labels(const spec::Convert& spec);
LabelStamp stamp_labels(const spec::Convert& spec);
bool labels_differ(const spec::Convert& spec, const LabelStamp& stamp);

}  // namespace dnv2::data
