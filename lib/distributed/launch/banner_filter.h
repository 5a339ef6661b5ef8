#pragma once

#include <string>
#include <string_view>

namespace dnv2::launch {

// Filters mpirun's standard error. After a rank's own error, mpirun prints framed banners that only
// say a rank has ended, and has no option to turn them off. All other output is kept.
class BannerFilter {
 public:
  // Takes the next piece of the stream, and returns what can be shown now.
  std::string pass(std::string_view text);
  // Returns the text that is still buffered. Call it when the stream ends.
  std::string rest() const { return banner_ + line_; }

 private:
  std::string take_line(const std::string& line);

  std::string line_;
  std::string banner_;
};

}  // namespace dnv2::launch
