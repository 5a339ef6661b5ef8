#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace dnv2::report {

// A file that grows as a job runs, and is not worth ending the job for. Not thread-safe.
class Journal {
 public:
  enum class Mode { kAppend, kOverwrite };

  // Creates the file and its folder, or throws: an unwritable folder should show at the start.
  Journal(std::filesystem::path path, Mode mode);

  const std::filesystem::path& path() const { return path_; }

  // A failure is logged, the first time, and `content` is lost.
  void append(std::string_view content);

 private:
  std::filesystem::path path_;
  bool has_warned_ = false;
};

// Shows `keeps` each line of a file, in order, and removes those that it refuses. A missing file
// has no lines.
void filter_lines(const std::filesystem::path& path,
                  const std::function<bool(const std::string& line)>& keeps);

}  // namespace dnv2::report
