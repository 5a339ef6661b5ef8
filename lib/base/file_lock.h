// Locks between processes. They use flock(), so the kernel releases them after a crash.
#pragma once

#include <filesystem>

#include "base/stopwatch.h"

namespace dnv2 {

class FileLock {
 public:
  enum class State {
    kHeld,
    kBusy,         // another process holds the lock
    kUnavailable,  // the lock file cannot be written, or its file system has no locks
  };

  // Waits up to `timeout` for the lock. `creates` lets it create the file, but not the folder.
  FileLock(std::filesystem::path path, Seconds timeout, bool creates = true);
  // Waits for the lock until a stop signal comes. `work` tells the log what the holder is doing.
  FileLock(std::filesystem::path path, std::string_view work);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  State state() const { return state_; }
  // Returns false once the locked file has been removed, moved or replaced.
  bool is_in_place() const;

 private:
  void try_to_lock();

  std::filesystem::path path_;
  bool creates_;
  int descriptor_ = -1;
  State state_ = State::kBusy;
};

// Keeps other runs out of a results folder. If the folder is removed or moved during the run,
// another run could reuse its name, so every later write of this process fails.
class FolderLock {
 public:
  // Creates and locks the folder. Throws InputError if another run holds the lock.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  // Throws InputError if the folder that this process locked has been removed or moved.
  static void check();

  // Tries to lock a folder without creating it or enabling check(). The lock is kUnavailable if no
  // run has ever used the folder.
  static FileLock take(const std::filesystem::path& folder);

 private:
  std::filesystem::path folder_;
  FileLock lock_;
};

}  // namespace dnv2
