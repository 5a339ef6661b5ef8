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

// Returns a file's bytes. Throws InputError if it is unreadable or larger than `limit` bytes.
std::string read_file(const std::filesystem::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// Reads a UTF-8 text file, removing byte-order marks and converting line ends to "\n". Throws as
// read_file() does, and also for a binary or UTF-16 file.
std::string read_text(const std::filesystem::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// Returns the Digest of a file's bytes, using constant memory. Throws as read_file() does.
std::uint64_t digest_of_file(const std::filesystem::path& path);

// Creates a folder and those above it. An empty path is the working directory.
void create_folder(const std::filesystem::path& path);

// Whether a write is synced to disk. A kCached write survives a crash of the program, but not of
// the machine, so it is for output that is cheap to make again.
enum class Durability { kSynced, kCached };

// Replaces a file atomically: the new content goes to a temporary file beside `path` until
// put_in_place(). After a crash or a failure, `path` is either the old file or the whole new one.
class StagedFile {
 public:
  using Writer = std::function<void(const std::filesystem::path& temporary)>;

  // Both constructors write the temporary file, and create its folder if needed.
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
  std::filesystem::path temporary_;  // the temporary file; empty after put_in_place()
  Durability durability_;
};

// Replaces a file atomically, whatever it holds. Use it only for the program's own bookkeeping:
// files that users work with are written through a Ledger.
void write_file(const std::filesystem::path& path, std::string_view content);

void sync_to_disk(const std::filesystem::path& path);

// Appends to a file, which is created if missing. Does not sync it to disk.
void append_to_file(const std::filesystem::path& path, std::string_view content);

// Throws InputError if the file exists. The message suggests `flag` for choosing another name.
void refuse_existing(const std::filesystem::path& file, std::string_view flag);

}  // namespace dnv2
