#pragma once

#include <string>
#include <string_view>

namespace dnv2::launch {

// mpirun follows a rank's own error with framed banners which say only that a rank has ended, and
// it has no switch for them. This removes those from its standard error, and keeps all others.
class BannerFilter {
 public:
  // Takes the next piece of the stream, and returns what can be shown now.
  std::string pass(std::string_view text);
  // What is still held back when the stream ends.
  std::string rest() const { return banner_ + line_; }

 private:
  std::string take_line(const std::string& line);

  std::string line_;
  std::string banner_;
};

}  // namespace dnv2::launch
