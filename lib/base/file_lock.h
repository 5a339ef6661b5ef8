// Locks between processes. They are the kernel's, so a crash frees them.
#pragma once

#include <filesystem>

#include "base/stopwatch.h"

namespace dnv2 {

class FileLock {
 public:
  enum class State {
    kHeld,
    kBusy,         // another process has it
    kUnavailable,  // the file cannot be written, or its file system has no locks
  };

  // Waits that long for another holder to go. It may create the file, but not its folder.
  FileLock(std::filesystem::path path, Seconds timeout, bool creates = true);
  // Waits for as long as the holder lives, unless a stop signal comes. `work` says for what.
  FileLock(std::filesystem::path path, std::string_view work);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  State state() const { return state_; }
  // False once the file has been removed or moved.
  bool is_in_place() const;

 private:
  void try_to_lock();

  std::filesystem::path path_;
  bool creates_;
  int descriptor_ = -1;
  State state_ = State::kBusy;
};

// Keeps other runs out of a results folder. If the folder is removed or moved meanwhile, its name
// may be another run's, so every write of this process then fails.
class FolderLock {
 public:
  // Creates the folder. Throws InputError if another run has it.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // Throws InputError if this process has lost its folder.
  static void check();

  // The same lock, with no further effect. It is unavailable in a folder that no run has had.
  static FileLock take(const std::filesystem::path& folder);

 private:
  std::filesystem::path folder_;
  FileLock lock_;
};

}  // namespace dnv2
