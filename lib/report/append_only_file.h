#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2::report {

// A log file that grows as a job runs. A failed append does not end the job. Not thread-safe.
class AppendOnlyFile {
 public:
  // Creates the file and its folder, or throws, so that an unwritable folder is reported early.
  explicit AppendOnlyFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }

  // Appends `content`, or drops it if the write fails. Only the first failure is logged.
  void append(std::string_view content);

 private:
  std::filesystem::path path_;
  bool has_warned_ = false;
};

// Returns the lines of a JSON Lines file, except a last line that a crash has truncated. A missing
// file has no lines.
std::vector<std::string> whole_lines(const std::filesystem::path& path);

// Rewrites a file with only the complete lines that `keeps` accepts. It is called on them in order.
void filter_lines(const std::filesystem::path& path,
                  const std::function<bool(const std::string& line)>& keeps);

}  // namespace dnv2::report
