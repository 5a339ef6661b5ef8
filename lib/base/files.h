// Whole-file reads and durable writes. Failures name the file and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

namespace dnv2 {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

// Throws InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::filesystem::path& path,
                      std::size_t limit = std::numeric_limits<std::size_t>::max());

// Where the hole at `offset` of a sparse file ends, or `offset` if there is none.
std::uint64_t skip_hole(const std::filesystem::path& path, std::uint64_t offset);

// Creates a folder and those above it. An empty path is the working directory.
void create_folder(const std::filesystem::path& path);

// Replaces `path` with what `write` puts in a temporary file beside it, creating the folder if
// need be. After a crash or a failure, `path` is either the old file or the whole new one.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path& temporary)>& write);

// replace_file() with the content at hand.
void write_file(const std::filesystem::path& path, std::string_view content);

// Adds to the end of a file, which is created if missing. Not synced.
void append_to_file(const std::filesystem::path& path, std::string_view content);

}  // namespace dnv2
