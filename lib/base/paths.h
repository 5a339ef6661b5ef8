// Finding a dataset's files, and saying what is there when they are not found.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2 {

// A path from a spec. A relative one is under $DATA_BASE_PATH if that is set.
std::filesystem::path resolve_path(const std::filesystem::path& path);

// The sorted names in a folder. Throws InputError if it cannot be listed.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

// The same for what is neither hidden nor a folder: no .DS_Store, and no "._NAME" from macOS.
std::vector<std::string> list_files(const std::filesystem::path& folder);

// "a/b/c", "b/c" and "c", for finding a path that was written on another machine, Windows included.
// None is empty or absolute.
std::vector<std::string> path_endings(std::string_view path);

// ".jpg" for "a.JPG".
std::string lower_extension(const std::filesystem::path& path);

// The pattern that matches only this path.
std::string literal_pattern(const std::string& path);

// The sorted paths that match a spec's pattern of *, ? and [...], resolved like any other path.
std::vector<std::filesystem::path> expand_pattern(const std::string& pattern);

// "FOLDER holds a, b and 7 more", of this folder or of the nearest one above it that exists.
std::string describe_folder(const std::filesystem::path& folder);

// Throws InputError if the file cannot be opened.
std::ifstream open_for_reading(const std::filesystem::path& path);

}  // namespace dnv2
