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

// The newest checkpoint that is sound, or nothing if there is none at all. Damaged ones are named,
// and renamed so that they never take a sound one's place. Throws InputError if all are damaged.
std::optional<File> find_newest(const std::filesystem::path& folder);

// Removes older checkpoints only once this one is safely on disk. Returns its path.
std::filesystem::path save(const std::filesystem::path& folder, const Checkpoint& checkpoint);

}  // namespace dnv2::checkpoint
