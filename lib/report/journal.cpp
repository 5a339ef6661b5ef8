#include "report/journal.h"

#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"

namespace dnv2::report {

Journal::Journal(std::filesystem::path path, Mode mode) : path_(std::move(path)) {
  if (mode == Mode::kOverwrite) {
    write_file(path_, "");
  } else {
    create_folder(path_.parent_path());
    append_to_file(path_, "");
  }
}

void Journal::append(std::string_view content) {
  try {
    append_to_file(path_, content);
  } catch (const Error& error) {
    if (!std::exchange(has_warned_, true)) {
      log::warning("{}. The job goes on, but this file will be incomplete.", error.what());
    }
  }
}

void filter_lines(const std::filesystem::path& path,
                  const std::function<bool(const std::string& line)>& keeps) {
  if (!std::filesystem::exists(path)) return;
  const std::string text = read_file(path);
  std::istringstream lines(text);
  std::string kept;
  for (std::string line; std::getline(lines, line);) {
    if (keeps(line)) kept += line + '\n';
  }
  if (kept != text) write_file(path, kept);
}

}  // namespace dnv2::report
