#include "base/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string_view>

#include "base/files.h"

namespace dnv2 {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// The file and field names that one version of Linux's control groups (cgroups) uses.
struct ControlGroups {
  std::string_view marker;  // the text before the cgroup's path in /proc/self/cgroup
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_files;
  const char* inactive_files;
};

constexpr ControlGroups kVersions[] = {
    {"0::/", "sys/fs/cgroup", "memory.max", "memory.current", "active_file", "inactive_file"},
    {":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
     "total_active_file", "total_inactive_file"}};

// Returns the number in a file, or nothing if the file is missing or says "max".
std::optional<std::size_t> read_number(const fs::path& path) {
  std::size_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return std::nullopt;
}

std::optional<std::size_t> read_field(const fs::path& path, std::string_view name) {
  std::ifstream file(path);
  std::string word;
  std::size_t number = 0;
  while (file >> word) {
    if (word == name && file >> number) return number;
  }
  return std::nullopt;
}

std::size_t free_bytes_in_cgroup(const fs::path& folder, const ControlGroups& names) {
  const std::optional<std::size_t> limit = read_number(folder / names.limit);
  if (!limit) return kUnlimited;
  const fs::path statistics = folder / "memory.stat";
  const std::size_t files = read_field(statistics, names.active_files).value_or(0) +
                            read_field(statistics, names.inactive_files).value_or(0);
  const std::size_t usage = read_number(folder / names.usage).value_or(0);
  return *limit - std::min(*limit, usage - std::min(usage, files));
}

// Returns the least free memory among this process's cgroup and its ancestors, since each may have
// a limit. Inside a container, the container's own cgroup appears as the root.
std::size_t free_bytes_in_cgroups(const fs::path& root, const ControlGroups& names) {
  fs::path folder = root / names.mount;
  std::size_t room = free_bytes_in_cgroup(folder, names);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t marker = line.find(names.marker);
    if (marker == std::string::npos) continue;
    for (const fs::path& part : fs::path(line.substr(marker + names.marker.size()))) {
      room = std::min(room, free_bytes_in_cgroup(folder /= part, names));
    }
  }
  return room;
}

}  // namespace

std::size_t free_host_bytes(const fs::path& root) {
  const std::optional<std::size_t> kibibytes = read_field(root / "proc/meminfo", "MemAvailable:");
  std::size_t room = kibibytes ? *kibibytes * 1024 : kUnlimited;
  for (const ControlGroups& names : kVersions)
    room = std::min(room, free_bytes_in_cgroups(root, names));
  return room;
}

std::size_t resident_bytes() {
  return read_field("/proc/self/status", "VmRSS:").value_or(0) * 1024;
}

std::string format_bytes(std::size_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / kMebibyte;
  return mebibytes < 10'000 ? fmt::format("{:.0f} MiB", mebibytes)
                            : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

}  // namespace dnv2
