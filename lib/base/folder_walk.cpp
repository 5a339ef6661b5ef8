#include "base/folder_walk.h"

#include <algorithm>
#include <array>
#include <queue>
#include <unordered_set>

#include "base/paths.h"

namespace dnv2 {

void walk_folders(const std::filesystem::path& top, const FolderVisitor& visit) {
  constexpr std::array kClutter = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information",
                                   "lost+found", "@eaDir"};
  std::unordered_set<std::string> visited;  // links may form a cycle
  std::queue<std::filesystem::path> folders;
  std::queue<std::filesystem::path> links;  // these go last, so that an alias hides no real folder
  for (folders.emplace("."); !folders.empty() || !links.empty();) {
    auto& queue = folders.empty() ? links : folders;
    const std::filesystem::path folder = queue.front();
    queue.pop();
    if (!visited.insert(canonical(top / folder)).second) continue;
    std::vector<std::string> files;
    for (std::string& name : list_folder(top / folder)) {
      if (name.starts_with('.') || std::ranges::count(kClutter, name) > 0) continue;
      if (std::error_code ignored; is_directory(top / folder / name, ignored)) {
        (is_symlink(top / folder / name) ? links : folders)
            .push((folder / name).lexically_normal());
      } else {
        files.push_back(std::move(name));
      }
    }
    visit(folder, files);
  }
}

}  // namespace dnv2
