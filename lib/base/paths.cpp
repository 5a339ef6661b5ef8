#include "base/paths.h"

#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <regex>
#include <span>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace dnv2 {

namespace fs = std::filesystem;

fs::path resolve_path(const fs::path& path) {
  const char* base = std::getenv("DATA_BASE_PATH");
  return base ? base / path : path;
}

std::vector<std::string> list_folder(const fs::path& folder) {
  std::error_code failure;
  const fs::directory_iterator entries(folder.empty() ? "." : folder, failure);
  if (failure) throw InputError(Location{folder}, "cannot list: {}", failure.message());
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : entries) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> list_files(const fs::path& folder) {
  std::vector<std::string> names = list_folder(folder);
  std::error_code ignored;
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with('.') || fs::is_directory(folder / name, ignored);
  });
  return names;
}

std::vector<std::string> path_endings(std::string_view path) {
  // Skip impossibly long paths, since listing all suffixes takes memory quadratic in the length.
  if (path.size() > PATH_MAX) return {};
  std::string ending(path);
  std::ranges::replace(ending, '\\', '/');
  std::vector<std::string> endings = {ending};
  for (std::size_t slash = 0; (slash = ending.find('/')) != std::string::npos;) {
    endings.push_back(ending.erase(0, slash + 1));
  }
  std::erase_if(endings,
                [](const std::string& text) { return text.empty() || text.starts_with('/'); });
  return endings;
}

std::string lower_extension(const fs::path& path) { return ascii_lower(path.extension().string()); }

std::string literal_pattern(const std::string& path) {
  return std::regex_replace(path, std::regex(R"([*?[\\])"), R"(\$&)");
}

std::vector<fs::path> expand_pattern(const std::string& pattern) {
  // Escape $DATA_BASE_PATH: it is a folder's name, even if it contains wildcard characters.
  const fs::path literal_base = literal_pattern(resolve_path({}));

  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, globfree);
  if (glob((literal_base / pattern).c_str(), GLOB_NOSORT, nullptr, &matches) != 0) return {};
  std::vector<fs::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

std::string describe_folder(const fs::path& folder) {
  constexpr std::size_t kMostNames = 6;
  fs::path existing = (fs::current_path() / folder).lexically_normal();
  std::error_code ignored;
  while (!fs::is_directory(existing, ignored)) existing = existing.parent_path();

  const std::vector<std::string> names = list_folder(existing);
  if (names.empty()) return fmt::format("{} is empty", existing.string());
  const auto shown = std::span(names).first(std::min(names.size(), kMostNames));
  std::string text = fmt::format("{} holds {}", existing.string(), fmt::join(shown, ", "));
  if (names.size() > kMostNames) text += fmt::format(" and {} more", names.size() - kMostNames);
  return text;
}

std::ifstream open_for_reading(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(Location{path}, "cannot read: {}", std::generic_category().message(errno));
  }
  return file;
}

}  // namespace dnv2
