// The rule for every file that a command hands to the user: a command replaces only what it wrote
// itself, and what is unchanged since. A hidden file in the folder says who wrote what.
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

// One author's view of a folder, as it was when the ledger was opened. So a file that a rival
// command writes later is not the author's own. Paths lie under the folder. Thread-safe.
class Ledger {
 public:
  enum class Standing {
    kAbsent,
    kOwn,
    kEdited,   // the author wrote it, and it has changed
    kForeign,  // or another author relies on it too
  };

  // `remedy` ends the message of a refusal, as in "give -o another name". Writes nothing.
  Ledger(std::filesystem::path folder, std::string author, std::string remedy,
         Durability durability = Durability::kSynced);

  Standing standing_of(const std::filesystem::path& path) const;
  bool may_replace(const std::filesystem::path& path) const;
  // Throws InputError unless may_replace(). Call it before the work, so that none is wasted.
  void require(const std::filesystem::path& path) const;
  // `path` if it may be replaced, or else the first of STEM-2.EXT, STEM-3.EXT, ... that may.
  std::filesystem::path free_name(const std::filesystem::path& path) const;
  // The digest of what the author last wrote there, even if that is gone.
  std::optional<std::uint64_t> last_written(const std::filesystem::path& path) const;
  bool is_blank() const;

  // Takes a file as the author's own, when its content or its company shows that it is.
  void adopt(const std::filesystem::path& path);

  // Removes the `obsolete` files, and puts the others in place in order. If the rule forbids any of
  // that, it throws InputError and changes nothing. A file that has its content already is no
  // obstacle, whoever wrote it.
  void commit(std::span<StagedFile> files, std::span<const std::filesystem::path> obsolete = {});
  void write(const std::filesystem::path& path, std::string_view content);

 private:
  // There are two while a file is being replaced, and after a crash at that moment.
  using Digests = std::set<std::uint64_t>;
  // By file name, and then by author.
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
  Claims claims_;                                // on files that exist
  std::map<std::string, std::uint64_t> latest_;  // the author's, by file name
  bool is_compact_ = false;
};

// The Digest that digest_of_file() would give for a file with these bytes.
std::uint64_t digest_of_content(std::string_view content);

}  // namespace dnv2
