// What a set of records knows of its origin. It lies in a hidden file beside the shards, so TAO's
// records, and ours once they are copied without it, have none.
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
  std::uint64_t times = 0;  // of their names, sizes and times, which is quick to check
  std::uint64_t contents = 0;
};

struct LastingSplit {
  std::string settings;
  std::map<std::string, int> folds;  // by the id of every frame that was ever converted here
};

struct Manifest {
  std::string spec_text;
  std::optional<int> validation_fold;  // dataset_convert's flag
  std::filesystem::path root;          // absolute
  std::filesystem::path folder;        // of the shards, likewise
  LabelStamp labels;
  std::map<std::string, std::uint64_t> shards;  // their digests, by what follows the prefix
  LastingSplit split;
  // The classes that a training spec may leave out without saying so, as TAO's specs do.
  std::set<std::string> optional_classes;
};

// The files of the records with one prefix.
class RecordSet {
 public:
  explicit RecordSet(std::filesystem::path prefix) : prefix_(std::move(prefix)) {}
  // The set that a file belongs to, going by its name, or by that of a link's target.
  static RecordSet of_shard(const std::filesystem::path& path);

  const std::filesystem::path& prefix() const { return prefix_; }
  std::filesystem::path file(const std::string& suffix) const { return prefix_.string() + suffix; }
  std::filesystem::path absolute_folder() const;
  // The suffixes of the files here that are named as its shards.
  std::set<std::string> find_shards() const;

  std::filesystem::path manifest_file() const { return hidden_file(".manifest"); }
  // Throws InputError if it is damaged, or from a newer release.
  std::optional<Manifest> read_manifest() const;

  // Hold it to convert, or to compare the shards with the manifest. The folder must exist.
  FileLock lock() const { return {hidden_file(".lock"), "convert the records"}; }

  // It is silent where the folder cannot be written.
  void mark_trained(bool has_trained) const;
  bool has_trained() const { return std::filesystem::exists(hidden_file(".trained")); }

  auto operator<=>(const RecordSet&) const = default;

 private:
  std::filesystem::path hidden_file(std::string_view extension) const;

  std::filesystem::path prefix_;
};

std::string encode_manifest(const Manifest& manifest);

// The spec's root_directory_path, as an absolute path.
std::filesystem::path root_of(const spec::Convert& spec);

// Whether any of the labels that the spec names are under its root.
bool has_labels(const spec::Convert& spec);
LabelStamp stamp_labels(const spec::Convert& spec);
bool labels_differ(const spec::Convert& spec, const LabelStamp& stamp);

}  // namespace dnv2::data
