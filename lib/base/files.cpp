#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/liveness.h"

namespace dnv2 {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPiece = 16 * kMebibyte;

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

// Failures are reported under `name`, which differs from `path` for a temporary file.
void write_all(const fs::path& path, int mode, std::string_view content, const fs::path& name) {
  const Descriptor file(path, O_WRONLY | O_CREAT | mode);
  if (!file.is_open()) throw Error("{}: cannot write: {}", name.string(), system_reason());
  while (!content.empty()) {
    const std::size_t piece = std::min(content.size(), kPiece);
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.number(), content.data(), piece));
    if (written < 0) throw Error("{}: cannot write: {}", name.string(), system_reason());
    content.remove_prefix(written);
    note_progress();
  }
}

// A disk or a network that fails is no mistake of the user's, and may be over at the next attempt.
[[noreturn]] void fail_to_read(const fs::path& path) {
  const bool may_pass = errno == EIO || errno == ESTALE;
  const std::string reason = system_reason();
  if (may_pass) throw Error("{}: cannot read: {}", path.string(), reason);
  throw InputError("{}: cannot read: {}", path.string(), reason);
}

void sync_to_disk(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  // In pieces first, so that a slow disk shows progress.
  const off_t size = fs::is_regular_file(path) ? lseek(file.number(), 0, SEEK_END) : 0;
  for (off_t offset = 0; offset < size; offset += kPiece) {
    if (sync_file_range(file.number(), offset, kPiece,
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

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const Descriptor file(path, O_RDONLY);
  if (!file.is_open()) fail_to_read(path);
  const auto check_size = [&](std::size_t size) {
    if (size > limit) {
      throw InputError("{}: larger than the limit of {} MiB; is it the right file?", path.string(),
                       limit / kMebibyte);
    }
  };
  std::string content;
  if (std::error_code unknown; fs::is_regular_file(path, unknown)) {  // a pipe has no size
    const std::size_t size = fs::file_size(path);
    check_size(size);
    content.reserve(size);
  }
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.number(), block.data(), block.size()));
    if (count < 0) fail_to_read(path);
    if (count == 0) return content;
    content.append(block.data(), count);
    note_progress();
    check_size(content.size());
  }
}

std::uint64_t skip_hole(const fs::path& path, std::uint64_t offset) {
  const Descriptor file(path, O_RDONLY);
  const off_t data = lseek(file.number(), static_cast<off_t>(offset), SEEK_DATA);
  if (data >= 0) return data;
  return errno == ENXIO ? fs::file_size(path) : offset;  // ENXIO: no data follows
}

void create_folder(const fs::path& path) {
  std::error_code failure;
  if (!path.empty()) fs::create_directories(path, failure);
  if (failure) throw Error("{}: cannot create the folder: {}", path.string(), failure.message());
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  create_folder(folder);
  // The leading dot keeps it out of users' patterns, such as "records/*".
  const fs::path temporary = folder / fmt::format(".{}.partial", path.filename().string());
  try {
    write(temporary);
    sync_to_disk(temporary);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) {
      throw Error("{}: cannot write: {}", path.string(), system_reason());
    }
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  sync_to_disk(folder);
}

void write_file(const fs::path& path, std::string_view content) {
  replace_file(path,
               [&](const fs::path& temporary) { write_all(temporary, O_TRUNC, content, path); });
}

void append_to_file(const fs::path& path, std::string_view content) {
  write_all(path, O_APPEND, content, path);
}

}  // namespace dnv2
