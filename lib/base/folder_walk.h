#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace dnv2 {

using FolderVisitor =
    std::function<void(const std::filesystem::path& folder, const std::vector<std::string>& files)>;

// Calls `visit` for a folder (as ".") and each one under it, parents first, with the sorted
// names of its files. Follows links, and skips hidden files and the clutter that archives and
// Windows leave.
void walk_folders(const std::filesystem::path& top, const FolderVisitor& visit);

}  // namespace dnv2
