// Finds a dataset's files, and describes folders for the error messages about missing files.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2 {

// Resolves a path from a spec: a relative one is under $DATA_BASE_PATH, if that is set.
std::filesystem::path resolve_path(const std::filesystem::path& path);

// Returns the sorted names in a folder. Throws InputError if it cannot be listed.
std::vector<std::string> list_folder(const std::filesystem::path& folder);

// Returns the sorted names in a folder, without subfolders and hidden files such as .DS_Store.
std::vector<std::string> list_files(const std::filesystem::path& folder);

// Returns a path's non-empty relative suffixes: "a/b/c", "b/c" and "c" for "/a/b/c". They help to
// find a file whose path was written on another machine, so backslashes count as separators.
std::vector<std::string> path_endings(std::string_view path);

// Returns a path's extension in lower case: ".jpg" for "a.JPG".
std::string lower_extension(const std::filesystem::path& path);

// Escapes wildcard characters, giving a glob pattern that matches only this path.
std::string literal_pattern(const std::string& path);

// Returns the sorted paths that match a spec's glob pattern, resolved as by resolve_path().
std::vector<std::filesystem::path> expand_pattern(const std::string& pattern);

// Describes a folder, or its nearest existing ancestor, as "FOLDER holds a, b and 7 more".
std::string describe_folder(const std::filesystem::path& folder);

// Opens a file in binary mode. Throws InputError if it cannot be opened.
std::ifstream open_for_reading(const std::filesystem::path& path);

}  // namespace dnv2
