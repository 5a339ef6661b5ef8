#include "base/files.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <regex>
#include <set>
#include <system_error>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/file_lock.h"
#include "base/host.h"
#include "base/liveness.h"

namespace dnv2 {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChunkBytes = 16 * kMebibyte;

std::string system_reason() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

// Writes `content` to `path`. Errors mention `name`, the final name if `path` is a temporary file.
void write_all(const fs::path& path, int mode, std::string_view content, const fs::path& name) {
  const Descriptor file(path, O_WRONLY | O_CREAT | mode);
  if (!file.is_open()) throw Error("{}: cannot write: {}", name.string(), system_reason());
  while (!content.empty()) {
    const std::size_t chunk = std::min(content.size(), kChunkBytes);
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), content.data(), chunk));
    if (written < 0) throw Error("{}: cannot write: {}", name.string(), system_reason());
    content.remove_prefix(written);
    note_progress();
  }
}

// Throws for a failed read. Disk and network errors may be transient, so they are not InputErrors.
[[noreturn]] void fail_to_read(const fs::path& path) {
  const bool is_transient = errno == EIO || errno == ESTALE;
  const std::string reason = system_reason();
  if (is_transient) throw Error("{}: cannot read: {}", path.string(), reason);
  throw InputError(Location{path}, "cannot read: {}", reason);
}

void read_blocks(const fs::path& path, const std::function<void(std::string_view)>& take) {
  const Descriptor file(path, O_RDONLY);
  if (!file.is_open()) fail_to_read(path);
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.number(), block.data(), block.size()));
    if (count < 0) fail_to_read(path);
    if (count == 0) return;
    take({block.data(), static_cast<std::size_t>(count)});
    note_progress();
  }
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string host_tag() {
  Digest digest;
  digest.add(host_name());
  return fmt::format("{:08x}", static_cast<std::uint32_t>(digest.value()));
}

// Returns a unique temporary name. The leading dot keeps it out of patterns such as "records/*".
fs::path temporary_name(const fs::path& path) {
  constexpr std::size_t kLongestStem = 200;  // keeps the file name under 255 bytes
  static std::atomic<int> count = 0;
  return fmt::format(".{}.{}-{}-{}.partial", path.filename().string().substr(0, kLongestStem),
                     host_tag(), getpid(), ++count);
}

// Removes temporary files left by dead processes of this host. Scans each folder only once.
void remove_abandoned_files(const fs::path& folder) {
  static std::mutex mutex;
  static std::set<fs::path> visited;
  const std::scoped_lock lock(mutex);
  if (!visited.insert(folder).second) return;

  static const std::regex ours(R"(\.)" + host_tag() + R"(-(\d{1,9})-\d+\.partial$)");
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder, ignored)) {
    const std::string name = path.filename();
    std::smatch match;
    if (!name.starts_with('.') || !std::regex_search(name, match, ours)) continue;
    if (kill(std::stoi(match[1]), 0) != 0 && errno == ESRCH) fs::remove(path, ignored);
  }
}

}  // namespace

void sync_to_disk(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  // Flush in chunks first, so that the watchdog sees progress on a slow disk.
  const off_t size = fs::is_regular_file(path) ? lseek(file.number(), 0, SEEK_END) : 0;
  for (off_t offset = 0; offset < size; offset += kChunkBytes) {
    if (sync_file_range(file.number(), offset, kChunkBytes,
                        SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS) {
      throw Error("{}: cannot sync to disk: {}", path.string(), system_reason());
    }
    note_progress();
  }
  // EINVAL: some network file systems cannot sync a folder.
  if (!file.is_open() || (fsync(file.number()) != 0 && errno != EINVAL)) {
    throw Error("{}: cannot sync to disk: {}", path.string(), system_reason());
  }
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto check_size = [&](std::size_t size) {
    if (size > limit) {
      throw InputError(Location{path}, "larger than the limit of {} MiB; is it the right file?",
                       limit / kMebibyte);
    }
  };
  std::string content;
  // Only a regular file has a size that is known before reading; a pipe does not.
  if (std::error_code unknown; fs::is_regular_file(path, unknown)) {
    const std::size_t size = fs::file_size(path);
    check_size(size);
    content.reserve(size);
  }
  read_blocks(path, [&](std::string_view block) {
    content += block;
    check_size(content.size());
  });
  return content;
}

std::uint64_t digest_of_file(const fs::path& path) {
  Digest digest;
  read_blocks(path,
              [&](std::string_view block) { digest.add_bytes(std::as_bytes(std::span(block))); });
  return digest.value();
}

std::string read_text(const fs::path& path, std::size_t limit) {
  std::string text = read_file(path, limit);
  if (text.find('\0') != std::string::npos) {
    throw InputError(Location{path}, "this is a binary or UTF-16 file; save it as UTF-8 text");
  }
  // Files that were joined together have a byte-order mark at the start of any line.
  absl::StrReplaceAll({{"\ufeff", ""}, {"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}}, &text);
  return text;
}

void create_folder(const fs::path& path) {
  FolderLock::check();
  std::error_code failure;
  if (!path.empty()) fs::create_directories(path, failure);
  if (failure) throw Error("{}: cannot create the folder: {}", path.string(), failure.message());
}

StagedFile::StagedFile(fs::path path, Durability durability)
    : path_(std::move(path)),
      temporary_(folder_of(path_) / temporary_name(path_)),
      durability_(durability) {
  create_folder(folder_of(path_));
  remove_abandoned_files(folder_of(path_));
}

// Delegates to the private constructor, so that the destructor runs if `write` throws.
StagedFile::StagedFile(fs::path path, const Writer& write, Durability durability)
    : StagedFile(std::move(path), durability) {
  write(temporary_);
  if (durability == Durability::kSynced) sync_to_disk(temporary_);
}

StagedFile::StagedFile(const fs::path& path, std::string_view content, Durability durability)
    : StagedFile(
          path, [&](const fs::path& temporary) { write_all(temporary, O_TRUNC, content, path); },
          durability) {}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      durability_(other.durability_) {}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void StagedFile::put_in_place() {
  FolderLock::check();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    throw Error("{}: cannot write: {}", path_.string(), system_reason());
  }
  temporary_.clear();
  if (durability_ == Durability::kSynced) sync_to_disk(folder_of(path_));
}

void write_file(const fs::path& path, std::string_view content) {
  StagedFile(path, content).put_in_place();
}

void append_to_file(const fs::path& path, std::string_view content) {
  FolderLock::check();
  write_all(path, O_APPEND, content, path);
}

void refuse_existing(const std::filesystem::path& file, std::string_view flag) {
  if (std::error_code absent; exists(symlink_status(file, absent))) {
    throw InputError("{} already exists; remove it, or choose another name with {}", file.string(),
                     flag);
  }
}

}  // namespace dnv2
