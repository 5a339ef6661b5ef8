// Measures the host's memory, and formats sizes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace dnv2 {

// Returns the bytes this process could still allocate without swapping, within the limits of its
// container or scheduler job. The page cache counts as free. `root` holds /proc and /sys.
std::size_t free_host_bytes(const std::filesystem::path& root = "/");

// Returns this process's resident set size.
std::size_t resident_bytes();

// Formats a size as "412 MiB" or "23.4 GiB".
std::string format_bytes(std::size_t bytes);

}  // namespace dnv2
