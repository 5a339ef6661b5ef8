#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dnv2::report {

// A file that grows as a job runs, and is not worth ending the job for. Not thread-safe.
class AppendOnlyFile {
 public:
  // Creates the file and its folder, or throws: an unwritable folder should show at the start.
  explicit AppendOnlyFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }

  // A failure is logged, the first time, and `content` is lost.
  void append(std::string_view content);

 private:
  std::filesystem::path path_;
  bool has_warned_ = false;
};

// The lines of a file of JSON objects, without a last one that a crash has cut short. A missing
// file has none.
std::vector<std::string> whole_lines(const std::filesystem::path& path);

// Shows `keeps` each of those lines, in order, and leaves the file with those that it accepts.
void filter_lines(const std::filesystem::path& path,
                  const std::function<bool(const std::string& line)>& keeps);

}  // namespace dnv2::report
