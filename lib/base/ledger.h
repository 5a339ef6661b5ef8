// Protects users' files from being overwritten: a command replaces only a file that it wrote itself
// and that is unchanged since. A hidden file in each folder records who wrote what.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_lock.h"
#include "base/files.h"

namespace dnv2 {

// Tracks which files in a folder belong to one author, such as a command. The record is read on
// construction, so files that another process writes later do not count as the author's. Paths must
// lie under the folder. Thread-safe.
class Ledger {
 public:
  enum class Ownership {
    kAbsent,
    kOwn,
    kEdited,   // the author wrote the file, but it has changed since
    kForeign,  // the author did not write the file, or another author claims it too
  };

  // Reads the ledger and writes nothing. `remedy` ends error messages: "give -o another name".
  Ledger(std::filesystem::path folder, std::string author, std::string remedy,
         Durability durability = Durability::kSynced);

  Ownership ownership_of(const std::filesystem::path& path) const;
  bool may_replace(const std::filesystem::path& path) const;
  // Throws InputError unless may_replace(). Call it before long work, to fail early.
  void require(const std::filesystem::path& path) const;
  // Returns the first of `path`, STEM-2.EXT, STEM-3.EXT, ... that may be replaced.
  std::filesystem::path free_name(const std::filesystem::path& path) const;
  // Returns the digest of what the author last wrote to `path`, even if the file is gone.
  std::optional<std::uint64_t> last_written(const std::filesystem::path& path) const;
  bool is_blank() const;

  // Records an existing file as the author's, for a caller that has other evidence that it is.
  void adopt(const std::filesystem::path& path);

  // Removes the `obsolete` files, then puts `files` in place in order. Throws InputError and
  // changes nothing if any of them may not be replaced. A file that already has the new content is
  // never an error, whoever wrote it.
  void commit(std::span<StagedFile> files, std::span<const std::filesystem::path> obsolete = {});
  void write(const std::filesystem::path& path, std::string_view content);

 private:
  // The digests of one file: two while it is being replaced, or after a crash at that moment.
  using Digests = std::set<std::uint64_t>;
  // The recorded digests, indexed by file name and then by author.
  using Claims = std::map<std::string, std::map<std::string, Digests>>;

  std::string name_of(const std::filesystem::path& path) const;
  bool is_claimed(const std::filesystem::path& path, std::uint64_t digest) const;
  Claims read_claims() const;
  void compact() const;

  std::filesystem::path folder_;
  std::filesystem::path file_;
  std::string author_;
  std::string remedy_;
  Durability durability_;

  mutable std::recursive_mutex mutex_;
  // The ledger's entries for the files that still exist.
  Claims claims_;
  // The digest of what the author last wrote, by file name.
  std::map<std::string, std::uint64_t> latest_;
  bool is_compact_ = false;
};

// Returns the digest that digest_of_file() would give for a file with these bytes.
std::uint64_t digest_of_content(std::string_view content);

}  // namespace dnv2
