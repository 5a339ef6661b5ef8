// Writes a TensorBoard event file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/geometry.h"
#include "report/append_only_file.h"

namespace dnv2::report {

// Buffers TensorBoard events, and writes them on flush(). Not thread-safe.
class EventWriter {
 public:
  // Starts a new event file in `folder`, creating the folder if needed. Throws on failure.
  explicit EventWriter(const std::filesystem::path& folder);

  // Makes TensorBoard discard the events of earlier files from this step on.
  void start_at(std::int64_t step);

  void add_scalar(std::string_view tag, std::int64_t step, float value);
  // Adds a histogram of the finite elements of `values`.
  void add_histogram(std::string_view tag, std::int64_t step, std::span<const float> values);
  void add_image(std::string_view tag, std::int64_t step, Size size, std::string_view png);

  // Writes the buffered events. A failure is logged, once, and does not end the job.
  void flush();

 private:
  AppendOnlyFile file_;
  std::string pending_;
};

}  // namespace dnv2::report
