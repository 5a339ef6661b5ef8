#include "distributed/launch/banner_filter.h"

#include <algorithm>
#include <array>
#include <utility>

namespace dnv2::launch {
namespace {

constexpr std::string_view kFrame = "--------------------------------------------------";
constexpr std::array<std::string_view, 3> kRedundant = {
    "MPI_ABORT was invoked", "calling\n\"abort\"", "processes exited with non-zero status"};

}  // namespace

std::string BannerFilter::pass(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    if (letter != '\0') line_ += letter;  // mpirun also writes its strings' terminating NULs
    if (letter == '\n') shown += take_line(std::exchange(line_, {}));
  }
  return shown;
}

std::string BannerFilter::take_line(const std::string& line) {
  const bool is_frame = line.starts_with(kFrame);
  const bool is_inside = !banner_.empty();
  if (!is_frame && !is_inside) return line;
  banner_ += line;
  if (!is_frame || !is_inside) return {};

  const std::string banner = std::exchange(banner_, {});
  const auto says = [&](std::string_view phrase) { return banner.find(phrase) != banner.npos; };
  return std::ranges::any_of(kRedundant, says) ? "" : banner;
}

}  // namespace dnv2::launch
