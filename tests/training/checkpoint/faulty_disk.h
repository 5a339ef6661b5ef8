// A file layer that fails on demand. The linker sends write(), fsync() and rename() here.
#pragma once

namespace dnv2::test {

enum class DiskFault {
  kError,       // the call fails: a full disk for a write, otherwise an I/O error
  kShortWrite,  // a write takes half of its bytes, and the disk is then full
  kSlowWrite,   // a write takes half of its bytes, and later calls succeed
  kPowerCut,    // the call simulates a power cut, as cut_power() does
};

// Makes the disk call with this index fail, counting from 0. With a negative index, none fails.
void arm_disk_fault(DiskFault fault, int call);
int disk_calls_since_armed();

// Simulates a power cut: discards unsynced data and renames, and exits with status 0.
[[noreturn]] void cut_power();

}  // namespace dnv2::test
