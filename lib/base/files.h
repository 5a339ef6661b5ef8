// Whole-file reads and durable writes. Failures name the file and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

namespace dnv2 {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

// Throws InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::filesystem::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// The same for UTF-8 text. The result has no byte-order mark, and its lines end in "\n". Throws
// InputError for a binary or UTF-16 file.
std::string read_text(const std::filesystem::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// The Digest of a file's bytes, in constant memory. Throws as read_file() does.
std::uint64_t digest_of_file(const std::filesystem::path& path);

// Creates a folder and those above it. An empty path is the working directory.
void create_folder(const std::filesystem::path& path);

// kCached survives a crash of the program, but not of the machine. It is for output that is cheap
// to make again.
enum class Durability { kSynced, kCached };

// The next content of `path`, in a temporary file beside it. After a crash or a failure, `path` is
// either the old file or the whole new one.
class StagedFile {
 public:
  using Writer = std::function<void(const std::filesystem::path& temporary)>;

  // Both create the folder if need be.
  StagedFile(std::filesystem::path path, const Writer& write,
             Durability durability = Durability::kSynced);
  StagedFile(const std::filesystem::path& path, std::string_view content,
             Durability durability = Durability::kSynced);
  StagedFile(StagedFile&& other) noexcept;
  ~StagedFile();

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& temporary() const { return temporary_; }

  void put_in_place();

 private:
  StagedFile(std::filesystem::path path, Durability durability);

  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty once it is in place
  Durability durability_;
};

// Replaces a file whatever it holds. Only for the program's own bookkeeping: a file that users work
// with is written through a Ledger.
void write_file(const std::filesystem::path& path, std::string_view content);

void sync_to_disk(const std::filesystem::path& path);

// Adds to the end of a file, which is created if missing. Not synced.
void append_to_file(const std::filesystem::path& path, std::string_view content);

// Throws InputError if the file exists, and names the flag that chooses another.
void refuse_existing(const std::filesystem::path& file, std::string_view flag);

}  // namespace dnv2
