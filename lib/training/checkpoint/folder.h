// The folder of a run's checkpoints, named step-S.ckpt.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "training/checkpoint/checkpoint.h"

namespace dnv2::checkpoint {

inline constexpr int kCheckpointsKept = 3;

struct File {
  std::filesystem::path path;
  std::string bytes;
};

// Returns the newest intact checkpoint, or nullopt if none was saved. Logs and renames damaged
// ones, so that they never displace intact ones. Throws InputError if all are damaged.
std::optional<File> find_newest(const std::filesystem::path& folder);

// Writes a checkpoint and returns its path. Removes old ones only once it is safely on disk.
std::filesystem::path save(const std::filesystem::path& folder, const Checkpoint& checkpoint);

}  // namespace dnv2::checkpoint
