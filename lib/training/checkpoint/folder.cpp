#include "training/checkpoint/folder.h"

#include <charconv>
#include <functional>
#include <map>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "model/graph/limits.h"
#include "training/checkpoint/format.h"

namespace dnv2::checkpoint {
namespace {

namespace fs = std::filesystem;

std::string file_name(std::int64_t step) { return fmt::format("step-{}.ckpt", step); }

// Returns the checkpoints by step, newest first. Ignores files with any other name.
std::map<std::int64_t, fs::path, std::greater<>> list_checkpoints(const fs::path& folder) {
  std::map<std::int64_t, fs::path, std::greater<>> files;
  if (!fs::exists(folder)) return files;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    const std::string name = path.filename();
    std::int64_t step = 0;
    std::from_chars(name.data() + name.find('-') + 1, name.data() + name.size(), step);
    if (name == file_name(step)) files[step] = path;
  }
  return files;
}

}  // namespace

std::optional<File> find_newest(const fs::path& folder) {
  std::vector<fs::path> damaged;
  for (const auto& [step, path] : list_checkpoints(folder)) {
    // Skip only damaged files. One that is unreadable now, or in a newer format, may be intact.
    File file{path, read_file(path, graph::kMaxFileBytes)};
    try {
      verify(file.bytes, path.string());
    } catch (const Damaged& damage) {
      log::warning("{}; passing over it", damage.what());
      damaged.push_back(path);
      continue;
    }
    for (const fs::path& bad : damaged) fs::rename(bad, bad.string() + ".damaged");
    return file;
  }
  if (damaged.empty()) return std::nullopt;
  throw InputError(
      "no checkpoint in {} is intact, and starting again would overwrite this run's models. "
      "Restore "
      "one from a backup, or train in a new folder from a model.epoch-E.hdf5, as "
      "pretrained_model_file with load_graph: true",
      folder.string());
}

fs::path save(const fs::path& folder, const Checkpoint& checkpoint) {
  const std::int64_t step = checkpoint.progress.steps;
  fs::path path = folder / file_name(step);
  write_file(path, encode(checkpoint));

  int kept = 0;
  for (const auto& [other_step, other] : list_checkpoints(folder)) {
    if (other_step <= step && ++kept > kCheckpointsKept) fs::remove(other);
  }
  // Remove the partial files left by killed runs, including those from other hosts.
  for (const fs::path& other : fs::directory_iterator(folder)) {
    const std::string name = other.filename();
    if (name.starts_with(".step-") && name.ends_with(".partial")) fs::remove(other);
  }
  return path;
}

}  // namespace dnv2::checkpoint
