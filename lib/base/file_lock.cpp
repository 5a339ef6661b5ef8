#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/liveness.h"
#include "base/log.h"
#include "base/stop_signal.h"

namespace dnv2 {
namespace {

constexpr Seconds kRetryPeriod{0.01};
// The processes of a job that was just killed take a moment to exit and release the lock.
constexpr Seconds kFolderLockTimeout{2};
constexpr std::string_view kLockName = ".lock";

std::atomic<const FolderLock*> folder_lock = nullptr;

std::filesystem::path made_writable(const std::filesystem::path& folder) {
  create_folder(folder);
  // Appending nothing throws, with the system's reason, if the lock file is not writable.
  append_to_file(folder / kLockName, "");
  return folder;
}

}  // namespace

FileLock::FileLock(std::filesystem::path path, Seconds timeout, bool creates)
    : path_(std::move(path)), creates_(creates) {
  const Stopwatch waited;
  for (try_to_lock(); state_ == State::kBusy && waited.elapsed() < timeout; try_to_lock()) {
    std::this_thread::sleep_for(kRetryPeriod);
  }
}

FileLock::FileLock(std::filesystem::path path, std::string_view work)
    : FileLock(std::move(path), Seconds{0.1}) {
  if (state_ != State::kBusy) return;
  log::info("Waiting for another process to {}", work);
  const StallTimerPause pause;
  for (; state_ == State::kBusy; try_to_lock()) {
    if (const int signal = requested_stop()) throw Interrupted("The wait", signal);
    std::this_thread::sleep_for(kRetryPeriod);
  }
}

FileLock::~FileLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

void FileLock::try_to_lock() {
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC | (creates_ ? O_CREAT : 0), 0666);
  if (descriptor_ >= 0 && flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    // The previous holder of the lock may have replaced the file since it was opened here.
    state_ = is_in_place() ? State::kHeld : State::kBusy;
  } else {
    state_ = errno == EWOULDBLOCK ? State::kBusy : State::kUnavailable;
  }
}

bool FileLock::is_in_place() const {
  struct stat opened{};
  struct stat named{};
  if (stat(path_.c_str(), &named) != 0) return errno != ENOENT && errno != ENOTDIR;
  return fstat(descriptor_, &opened) == 0 && opened.st_dev == named.st_dev &&
         opened.st_ino == named.st_ino;
}

FolderLock::FolderLock(const std::filesystem::path& folder)
    : folder_(folder), lock_(take(made_writable(folder))) {
  if (lock_.state() == FileLock::State::kBusy) {
    throw InputError("another run is training in {}; stop it, or give -r another folder",
                     folder.string());
  }
  if (lock_.state() == FileLock::State::kUnavailable) {
    log::warning("{} cannot be locked, so nothing keeps a second run out of it", folder.string());
  }
  folder_lock = this;
}

FolderLock::~FolderLock() { folder_lock = nullptr; }

void FolderLock::check() {
  const FolderLock* own = folder_lock;
  if (own == nullptr || own->lock_.is_in_place()) return;
  throw InputError(
      "{} was removed or moved during this run, which writes nothing more. If it was moved, give "
      "-r its new name to go on from its last checkpoint, if it has one",
      own->folder_.string());
}

FileLock FolderLock::take(const std::filesystem::path& folder) {
  return {folder / kLockName, kFolderLockTimeout, /*creates=*/false};
}

}  // namespace dnv2
