// A file layer that fails on demand. The linker sends write(), fsync() and rename() here.
#pragma once

namespace dnv2::test {

enum class DiskFault {
  kError,       // the call fails: a full disk for a write, otherwise an I/O error
  kShortWrite,  // a write takes half of its bytes, and the disk is then full
  kSlowWrite,   // a write takes half of its bytes, and all is well
  kPowerCut,    // see cut_power()
};

// The fault strikes at the call with this number, counting from 0. A negative one never comes.
void arm_disk_fault(DiskFault fault, int call);
int disk_calls_since_armed();

// Loses what has not been synced, both data and renames, and exits with status 0.
[[noreturn]] void cut_power();

}  // namespace dnv2::test
