#include "training/checkpoint/faulty_disk.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" ssize_t __real_write(int file, const void* data, size_t size);
extern "C" int __real_fsync(int file);
extern "C" int __real_rename(const char* from, const char* to);

namespace dnv2::test {
namespace {

struct Disk {
  DiskFault fault{};
  int striking_call = -1;
  int calls = 0;
  bool is_full = false;
  std::map<ino_t, int> unsynced_files;  // maps an inode to an open descriptor
  std::vector<std::pair<std::string, std::string>> unsynced_renames;
} disk;

struct stat status_of(int file) {
  struct stat status{};
  fstat(file, &status);
  return status;
}

bool strikes() {
  if (disk.calls++ != disk.striking_call) return false;
  if (disk.fault == DiskFault::kPowerCut) cut_power();
  return true;
}

int fail_with(int reason) {
  errno = reason;
  return -1;
}

}  // namespace

void arm_disk_fault(DiskFault fault, int call) { disk = {fault, call}; }

int disk_calls_since_armed() { return disk.calls; }

void cut_power() {
  for (const auto& [inode, file] : disk.unsynced_files) {
    if (ftruncate(file, status_of(file).st_size / 2) != 0) std::abort();
  }
  for (const auto& [from, to] : disk.unsynced_renames) __real_rename(to.c_str(), from.c_str());
  std::_Exit(0);
}

extern "C" ssize_t __wrap_write(int file, const void* data, size_t size) {
  if (strikes()) {
    disk.is_full = disk.fault != DiskFault::kSlowWrite;
    if (disk.fault != DiskFault::kError) return __real_write(file, data, size / 2);
  }
  if (disk.is_full) return fail_with(ENOSPC);
  if (disk.fault == DiskFault::kPowerCut) disk.unsynced_files[status_of(file).st_ino] = dup(file);
  return __real_write(file, data, size);
}

extern "C" int __wrap_fsync(int file) {
  if (strikes() && disk.fault == DiskFault::kError) return fail_with(EIO);
  disk.unsynced_files.erase(status_of(file).st_ino);
  if (S_ISDIR(status_of(file).st_mode)) disk.unsynced_renames.clear();
  return __real_fsync(file);
}

extern "C" int __wrap_rename(const char* from, const char* to) {
  if (strikes() && disk.fault == DiskFault::kError) return fail_with(EIO);
  disk.unsynced_renames.emplace_back(from, to);
  return __real_rename(from, to);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace dnv2::test
