#include "report/append_only_file.h"

#include <nlohmann/json.hpp>

#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

namespace dnv2::report {

AppendOnlyFile::AppendOnlyFile(std::filesystem::path path) : path_(std::move(path)) {
  create_folder(path_.parent_path());
  append_to_file(path_, "");
}

void AppendOnlyFile::append(std::string_view content) {
  try {
    append_to_file(path_, content);
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true)) {
      log::warning("{}. The job goes on, but this file will be incomplete.", error.what());
    }
  }
}

std::vector<std::string> whole_lines(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return lines;
  std::istringstream text(read_file(path));
  for (std::string line; std::getline(text, line);) {
    const bool is_cut = text.eof() && line.starts_with('{') && !nlohmann::json::accept(line);
    if (!is_cut) lines.push_back(line);
  }
  return lines;
}

void filter_lines(const std::filesystem::path& path,
                  const std::function<bool(const std::string& line)>& keeps) {
  if (!std::filesystem::is_regular_file(path)) return;
  std::string kept;
  for (const std::string& line : whole_lines(path)) {
    if (keeps(line)) kept += line + '\n';
  }
  if (kept != read_file(path)) write_file(path, kept);
}

}  // namespace dnv2::report
